bundled_plugin(SOURCES connect_request.cpp tcpmux.cpp LIBRARIES culvert::http)
