bundled_plugin(SOURCES dial_proxy.cpp dialogue.cpp LIBRARIES culvert::http culvert::tls)
