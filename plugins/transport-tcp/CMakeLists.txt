bundled_plugin(SOURCES transport_tcp.cpp)
