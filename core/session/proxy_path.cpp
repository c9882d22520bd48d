#include "session/proxy_path.hpp"

#include "io/log.hpp"

#include <culvert/visitor.hpp>

namespace culvert::session {
namespace {

std::vector<const plugin::provision*> parts_of(const plugin::catalog& plugins,
                                               std::string_view interface_id, value definition) {
    std::vector parts{plugins.find(interface_id, definition["type"].text())};
    if (definition["transport"]["useCompression"].boolean()) {
        parts.push_back(plugins.find_layer(role::compression));
    }
    return parts;
}

} // namespace

proxy_path::proxy_path(culvert_side side, const current_setup& tools, value proxy,
                       std::string label)
    : side_(side), tools_(&tools), label_(std::move(label)), layers_(leg_layers(proxy)) {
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

stream proxy_path::open(stream work, std::string_view secret, std::uint32_t bits) const {
    // As in frp, the client limits the bytes on the wire, and the server the plain ones.
    if (bucket_ && side_ == CULVERT_CLIENT) {
        work = io::throttle(std::move(work), bucket_);
    }
    work = with_layers(*tools_, std::move(work), secret, bits);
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

stream with_layers(const current_setup& tools, stream lower, std::string_view secret,
                   std::uint32_t bits) {
    if ((bits & CULVERT_LEG_ENCRYPTED) != 0) {
        lower = tools.get()->layer_for(role::encryption).wrap(std::move(lower), secret);
    }
    if ((bits & CULVERT_LEG_COMPRESSED) != 0) {
        lower = tools.get()->layer_for(role::compression).wrap(std::move(lower));
    }
    return lower;
}

io::tunnel_end end_of_leg(std::uint32_t bits) noexcept {
    return (bits & CULVERT_LEG_HALF_CLOSE) != 0 ? io::tunnel_end::half_close
                                                : io::tunnel_end::full_close;
}

std::vector<const plugin::provision*> proxy_parts(const plugin::catalog& plugins, value proxy) {
    return parts_of(plugins, CULVERT_PROXY_ID, proxy);
}

std::vector<const plugin::provision*> visitor_parts(const plugin::catalog& plugins,
                                                    value definition) {
    return parts_of(plugins, CULVERT_VISITOR_ID, definition);
}

} // namespace culvert::session
