// The multiplexing layer: yamux, as frp speaks it. carrier.hpp tells how data moves through it.

#include "carrier.hpp"

#include <culvert/layer.hpp>

namespace culvert::mux {
namespace {

class mux_layer {
public:
    mux_layer(culvert_side side, value config)
        : side_(side), keepalive_(config["transport"]["tcpMuxKeepaliveInterval"].integer()) {}

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        return stream(new carrier(std::move(lower), side_, keepalive_));
    }

private:
    culvert_side side_;
    std::chrono::seconds keepalive_;
};

} // namespace
} // namespace culvert::mux

CULVERT_PLUGIN(culvert::layer_type<culvert::mux::mux_layer>("yamux"))
