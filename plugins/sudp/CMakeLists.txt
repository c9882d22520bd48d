bundled_plugin(SOURCES sudp.cpp LIBRARIES culvert::udp)
