bundled_plugin(SOURCES udp.cpp LIBRARIES culvert::udp)
