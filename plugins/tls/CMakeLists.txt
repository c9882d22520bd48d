bundled_plugin(SOURCES tls.cpp LIBRARIES culvert::tls)
