bundled_plugin(SOURCES stcp.cpp)
