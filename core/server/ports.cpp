#include "server/ports.hpp"

#include "io/listener.hpp"
#include "io/log.hpp"

#include <culvert/front.hpp>

#include <random>

namespace culvert::server {
namespace {

/// Free ports that may turn out to be busy before a search gives up.
constexpr int most_failed_binds = 64;

struct port_range {
    unsigned first = 0;
    unsigned last = 0;
};

/// Empty if all ports are allowed.
std::vector<port_range> allowed_ranges(value config) {
    std::vector<port_range> ranges;
    for (const auto rule : config["allowPorts"].elements()) {
        const auto single = rule["single"].integer<unsigned>();
        ranges.push_back(single > 0 ? port_range{single, single}
                                    : port_range{std::max(rule["start"].integer<unsigned>(), 1U),
                                                 rule["end"].integer<unsigned>()});
    }
    return ranges;
}

bool is_allowed(std::uint16_t port, const std::vector<port_range>& ranges) {
    return ranges.empty() || std::ranges::any_of(ranges, [&](auto range) {
               return range.first <= port && port <= range.last;
           });
}

/// The listener goes first, so a port that looks free is free.
struct port_lease {
    /// Returns the port, or 0 if it cannot be had.
    std::uint16_t listen(std::uint16_t port, const ports::request& asked, value config) {
        try {
            return listening.emplace(public_tcp_options(config, port), asked.on_user).port();
        } catch (const failure& cause) {
            log::write(asked.port != 0 ? CULVERT_WARN : CULVERT_DEBUG, cause.what());
            return 0;
        }
    }

    handle claim;
    std::optional<io::listener> listening;
};

} // namespace

bool ports::allows(value config, std::uint16_t port) {
    return is_allowed(port, allowed_ranges(config));
}

public_port ports::lease(const request& asked, value config) {
    if (asked.port == 0) {
        auto leased = open_any(asked, config);
        remember(leased.number, asked.proxy_name);
        return leased;
    }
    if (!allows(config, asked.port)) {
        throw failure("port not allowed");
    }
    return open(asked.port, asked, config);
}

public_port ports::open(std::uint16_t port, const request& asked, value config) {
    const auto claim = [&](std::uint16_t number) {
        return holders_.take(std::to_string(number), asked.holder, "port already used");
    };
    auto owner = box<port_lease>();
    auto& lease = unbox<port_lease>(owner.get());
    lease.claim = port != 0 ? claim(port) : nullptr;
    const auto bound = asked.open ? asked.open(port) : lease.listen(port, asked, config);
    if (bound == 0) {
        throw failure("port unavailable");
    }
    if (port == 0) {
        lease.claim = claim(bound);
    }
    return {std::move(owner), bound};
}

public_port ports::open_any(const request& asked, value config) {
    int failed_binds = 0;
    const auto attempt = [&](std::uint16_t port) -> public_port {
        try {
            return holders_.holder_of(std::to_string(port)) ? public_port{}
                                                            : open(port, asked, config);
        } catch (const failure&) {
            ++failed_binds;
            return {};
        }
    };

    auto ranges = allowed_ranges(config);
    public_port leased;
    if (const auto last = last_port_of(asked.proxy_name); last != 0 && is_allowed(last, ranges)) {
        leased = attempt(last);
    }
    if (!leased.lease && ranges.empty()) {
        leased = attempt(0);
    }
    // From a random place, so that a port whose last holder is about to return is seldom taken.
    std::minstd_rand random(std::random_device{}());
    std::ranges::shuffle(ranges, random);
    for (const auto [first, last] : ranges) {
        const auto size = last - first + 1;
        const auto start = random();
        for (unsigned step = 0; step < size && !leased.lease && failed_binds < most_failed_binds;
             ++step) {
            leased = attempt(static_cast<std::uint16_t>(first + ((start + step) % size)));
        }
    }
    if (!leased.lease) {
        throw failure("no available port");
    }
    return leased;
}

std::uint16_t ports::last_port_of(const std::string& proxy_name) {
    const std::scoped_lock guard(history_lock_);
    const auto found = last_ports_.find(proxy_name);
    return found == last_ports_.end() ? 0 : found->second;
}

void ports::remember(std::uint16_t port, const std::string& proxy_name) {
    const std::scoped_lock guard(history_lock_);
    auto& name = last_names_[port];
    if (const auto earlier = last_ports_.find(name);
        earlier != last_ports_.end() && earlier->second == port) {
        last_ports_.erase(earlier);
    }
    name = proxy_name;
    last_ports_[name] = port;
}

} // namespace culvert::server
