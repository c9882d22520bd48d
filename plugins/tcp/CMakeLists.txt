bundled_plugin(SOURCES tcp.cpp)
