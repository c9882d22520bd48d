#include "session/proxy_path.hpp"

#include "io/log.hpp"

#include <culvert/abi/proxy.h>

namespace culvert::session {

proxy_path::proxy_path(culvert_side side, const current_setup& tools, value proxy,
                       std::string label)
    : side_(side), tools_(&tools), label_(std::move(label)),
      encrypted_(proxy["transport"]["useEncryption"].boolean()),
      compressed_(proxy["transport"]["useCompression"].boolean()) {
    const auto transport = proxy["transport"];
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
    if (encrypted_) {
        work = tools_->get()->layer_for(role::encryption).wrap(std::move(work), secret);
    }
    if (compressed_) {
        work = tools_->get()->layer_for(role::compression).wrap(std::move(work));
    }
    if (bucket_ && side_ == CULVERT_SERVER) {
        work = io::throttle(std::move(work), bucket_);
    }
    return work;
}

void proxy_path::count(std::string_view counter, std::uint64_t by) const {
    const std::scoped_lock guard(counts_lock_);
    auto found = named_counts_.find(counter);
    if (found == named_counts_.end()) {
        found = named_counts_.emplace(counter, 0).first;
    }
    found->second += by;
}

std::map<std::string, std::uint64_t> proxy_path::named_counts() const {
    const std::scoped_lock guard(counts_lock_);
    return {named_counts_.begin(), named_counts_.end()};
}

void proxy_path::report_traffic() const {
    auto in = counters_->bytes_to_tunnel.load();
    auto out = counters_->bytes_from_tunnel.load();
    if (side_ == CULVERT_CLIENT) {
        std::swap(in, out);
    }
    std::string named;
    for (const auto& [counter, total] : named_counts()) {
        named += fmt::format(", {} {}", total, counter);
    }
    log::info("{} traffic: {} bytes in, {} bytes out, {} connections open, {} in total{}", label_,
              in, out, counters_->open_connections.load(), counters_->total_connections.load(),
              named);
}

std::vector<const plugin::provision*> proxy_parts(const plugin::catalog& plugins, value proxy) {
    std::vector parts{plugins.find(CULVERT_PROXY_ID, proxy["type"].text())};
    if (proxy["transport"]["useCompression"].boolean()) {
        parts.push_back(plugins.find_layer(role::compression));
    }
    return parts;
}

} // namespace culvert::session
