// The `quic` transport: QUIC version 1 on ngtcp2, with a stream for each connection.

#include "transport.hpp"

#include <culvert/transport.hpp>

CULVERT_PLUGIN(culvert::transport_type<culvert::quic::transport>("quic"))
