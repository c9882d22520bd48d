#include <culvert/log.hpp>
#include <culvert/udp/limits.hpp>

namespace culvert::udp {

limits limits::from(value config) noexcept {
    return {.largest_payload = config["udpPacketSize"].integer<std::size_t>(),
            .most_flows = config["udpMaxFlows"].integer<std::size_t>(),
            .flow_timeout = std::chrono::seconds(config["udpFlowTimeout"].integer())};
}

tally::tally(std::string_view proxy_name, counter count)
    : label_("[" + std::string(proxy_name) + "] "), count_(std::move(count)) {}

void tally::dropped(std::uint64_t count) noexcept {
    if (count > 0) {
        dropped_ += count;
        reporter_.defer();
    }
}

void tally::too_large(std::size_t size, std::string_view for_what) {
    ++too_large_;
    dropped();
    if (clock::now() >= next_warning_) {
        warn("dropped a datagram",
             std::to_string(size) + " bytes are too many for " + std::string(for_what));
    }
}

void tally::warn(std::string_view what, std::string_view why) {
    if (const auto now = clock::now(); now >= next_warning_) {
        next_warning_ = now + std::chrono::seconds(10);
        write_log(CULVERT_WARN, std::string(label_).append(what).append(": ").append(why));
    }
}

void tally::debug(std::string_view what, std::string_view why) const {
    write_log(CULVERT_DEBUG, std::string(label_).append(what).append(": ").append(why));
}

void tally::report() {
    if (dropped_ > 0) {
        count_("datagrams dropped", std::exchange(dropped_, 0));
    }
    if (too_large_ > 0) {
        count_("datagrams too large", std::exchange(too_large_, 0));
    }
}

} // namespace culvert::udp
