#include "schedule.hpp"

#include <map>
#include <random>
#include <set>
#include <utility>

namespace xtcp {
namespace {

using namespace std::chrono_literals;

/// Probes get lost, and a receiver may be late.
constexpr int sender_rounds = 8;
constexpr auto round_interval = 250ms;

constexpr auto random_interval = 2ms;
constexpr std::size_t openers_per_millisecond = 16;

using address_list = std::vector<address>;
using timetable = std::multimap<milliseconds, address>;

bool is_v6(const address& where) {
    return !culvert::is_v4(where);
}

void add_new(address_list& all, const address& more) {
    if (std::ranges::none_of(all, [&](const auto& each) { return same_address(each, more); })) {
        all.push_back(more);
    }
}

void add_port(address_list& all, const whereabouts& peer, unsigned port) {
    for (auto each : peer.mapped) {
        each.port = static_cast<std::uint16_t>(port);
        add_new(all, each);
    }
}

/// The guesses come first: each other address would use up a port of a NAT that counts.
address_list targets_of(const orders& given, const whereabouts& peer) {
    address_list all;
    for (const auto [first, last] : given.ports) {
        for (unsigned port = first; port <= last; ++port) {
            add_port(all, peer, port);
        }
    }
    if (given.sends || given.ports.empty()) {
        std::ranges::for_each(peer.mapped, [&](const auto& each) { add_new(all, each); });
    }
    for (const auto& each : peer.assisted) {
        if (given.sends && culvert::is_v4(each)) {
            add_new(all, each);
        }
    }
    return all;
}

void add_random(timetable& all, milliseconds start, int count, const whereabouts& peer,
                std::uint32_t seed) {
    std::mt19937 random(seed);
    std::uniform_int_distribution<unsigned> any_port(1024, 65535);
    for (std::set<unsigned> tried; std::ssize(tried) < count;) {
        address_list targets;
        if (const auto port = any_port(random); tried.insert(port).second) {
            add_port(targets, peer, port);
        }
        for (const auto& each : targets) {
            all.emplace(start += random_interval, each);
        }
    }
}

std::vector<shot> sender_shots(const orders& given, const whereabouts& peer,
                               const address_list& over_ipv6, std::uint32_t seed) {
    const auto targets = targets_of(given, peer);
    const auto start = given.delay + (over_ipv6.empty() ? 0ms : ipv6_head_start);
    timetable all;
    for (int round = 0; round < sender_rounds; ++round) {
        for (const auto& each : over_ipv6) {
            all.emplace(given.delay + round * round_interval, each);
        }
        for (const auto& each : targets) {
            all.emplace(start + round * round_interval, each);
        }
    }
    add_random(all, start, given.random_ports, peer, seed);
    std::vector<shot> in_order;
    for (const auto& [at, to] : all) {
        in_order.push_back({.at = at, .to = to});
    }
    return in_order;
}

/// IPv6 has no NAT to open, but mostly a firewall.
std::vector<shot> receiver_shots(const orders& given, const whereabouts& peer,
                                 const address_list& over_ipv6) {
    const auto targets = targets_of(given, peer);
    std::vector<shot> all;
    for (const auto& each : over_ipv6) {
        all.push_back({.to = each});
    }
    for (std::size_t socket = 0; std::cmp_less_equal(socket, given.extra_sockets); ++socket) {
        for (const auto& each : targets) {
            all.push_back({milliseconds(all.size() / openers_per_millisecond), socket, each});
        }
    }
    return all;
}

} // namespace

std::vector<shot> schedule_for(const orders& given, const whereabouts& own, const whereabouts& peer,
                               std::uint32_t seed) {
    address_list over_ipv6;
    if (std::ranges::any_of(own.assisted, is_v6)) {
        std::ranges::copy_if(peer.assisted, std::back_inserter(over_ipv6), is_v6);
    }
    auto all = given.sends ? sender_shots(given, peer, over_ipv6, seed)
                           : receiver_shots(given, peer, over_ipv6);
    all.resize(std::min(all.size(), most_shots));
    return all;
}

} // namespace xtcp
