// The bounds on a proxy's datagrams, and the count of those that fall outside them.
#pragma once

#include <culvert/loop.hpp>
#include <culvert/value.hpp>

#include <functional>

namespace culvert::udp {

struct limits {
    std::size_t largest_payload = 0;
    std::size_t most_flows = 0;
    std::chrono::milliseconds flow_timeout{};

    /// From a server's or a client's config, which has the keys of the udp plugin.
    [[nodiscard]] static limits from(value config) noexcept;
};

/// For the kernel: enough for a burst that comes while the loop is busy.
inline constexpr std::uint32_t socket_buffer_size = 1 << 20;

/// Adds to the proxy's counters once a turn, and keeps repeated warnings out of the log.
class tally : pinned {
public:
    using counter = std::function<void(std::string_view name, std::uint64_t by)>;

    tally(std::string_view proxy_name, counter count);
    ~tally() { report(); }

    void dropped(std::uint64_t count = 1) noexcept;

    /// Counts as dropped too.
    void too_large(std::size_t size, std::string_view for_what);

    /// At most one in ten seconds is written.
    void warn(std::string_view what, std::string_view why);
    void debug(std::string_view what, std::string_view why) const;

private:
    void report();

    std::string label_;
    counter count_;
    std::uint64_t dropped_ = 0;
    std::uint64_t too_large_ = 0;
    clock::time_point next_warning_;
    timer reporter_{bind<&tally::report>(this)};
};

} // namespace culvert::udp
