bundled_plugin(SOURCES carrier.cpp channel.cpp outbox.cpp transport_mux.cpp)
