bundled_plugin(SOURCES self_signed.cpp tls.cpp LIBRARIES culvert::tls)
