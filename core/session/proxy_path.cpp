#include "session/proxy_path.hpp"

#include "io/log.hpp"

namespace culvert::session {

proxy_path::proxy_path(culvert_side side, std::shared_ptr<const setup> tools, value proxy,
                       std::string label)
    : side_(side), tools_(std::move(tools)), label_(std::move(label)) {
    const auto transport = proxy["transport"];
    if (transport["useEncryption"].boolean()) {
        encryption_ = &tools_->layer_for(role::encryption);
    }
    if (transport["useCompression"].boolean()) {
        compression_ = &tools_->layer_for(role::compression);
    }
    const auto rate = config::parse_bandwidth(transport["bandwidthLimit"].text());
    const bool server_limits = transport["bandwidthLimitMode"].text() == "server";
    if (rate > 0 && server_limits == (side == CULVERT_SERVER)) {
        bucket_ = std::make_shared<io::token_bucket>(rate);
    }
    counters_->on_cut = [label = label_](std::string_view reason) {
        if (reason == CULVERT_FAILURE_UNANSWERED) {
            log::warn("{} {}", label, reason);
        } else {
            log::debug("{} connection cut: {}", label, reason);
        }
    };
}

stream proxy_path::open(stream work, std::string_view secret) const {
    // As in frp, the client limits the bytes on the wire, and the server the plain ones.
    if (bucket_ && side_ == CULVERT_CLIENT) {
        work = io::throttle(std::move(work), bucket_);
    }
    if (encryption_ != nullptr) {
        work = encryption_->wrap(std::move(work), secret);
    }
    if (compression_ != nullptr) {
        work = compression_->wrap(std::move(work));
    }
    if (bucket_ && side_ == CULVERT_SERVER) {
        work = io::throttle(std::move(work), bucket_);
    }
    return work;
}

void proxy_path::report_traffic() const {
    auto in = counters_->bytes_to_tunnel.load();
    auto out = counters_->bytes_from_tunnel.load();
    if (side_ == CULVERT_CLIENT) {
        std::swap(in, out);
    }
    log::info("{} traffic: {} bytes in, {} bytes out, {} connections open, {} in total", label_, in,
              out, counters_->open_connections.load(), counters_->total_connections.load());
}

} // namespace culvert::session
