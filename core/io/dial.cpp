#include "io/dial.hpp"

#include "io/await.hpp"
#include "io/race.hpp"
#include "io/socket.hpp"

#include <fmt/core.h>

namespace culvert::io {
namespace {

using namespace std::chrono_literals;

constexpr auto default_timeout = 10s;

std::vector<socket_address> families_in_turns(std::vector<socket_address> addresses) {
    for (auto next = addresses.begin() + 1; next < addresses.end(); ++next) {
        const auto other = std::find_if(next, addresses.end(), [&](const auto& each) {
            return each.family() != next[-1].family();
        });
        if (other == addresses.end()) {
            break;
        }
        std::rotate(next, other, other + 1);
    }
    return addresses;
}

void bind_source(const descriptor& made, const std::string& local_ip, const address& target) {
    const auto source = parse_ip(local_ip, 0);
    if (!source || is_v4(*source) != is_v4(target)) {
        throw failure(local_ip + " is no address of that IP version");
    }
    // Or else each connection takes a port that no connection to another place may share.
    set_option(made.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    if (socket_address from(*source); ::bind(made.get(), from.data(), from.size()) != 0) {
        const auto reason = error_text();
        throw failure(fmt::format("from {}: {}", local_ip, reason));
    }
}

task<stream> connect(socket_address target, const tcp_options& options,
                     clock::time_point deadline) {
    try {
        auto made = open_tcp_socket(target.family(), options);
        if (made && !options.local_ip.empty()) {
            bind_source(made, options.local_ip, target.portable());
        }
        if (!made ||
            (::connect(made.get(), target.data(), target.size()) != 0 && errno != EINPROGRESS)) {
            throw failure(error_text());
        }
        auto connection = socket::adopt(std::move(made), really_reached(target.portable()),
                                        socket::state::connecting);
        co_await finish_handshake(connection).within(deadline - clock::now(), "timed out");
        co_return connection;
    } catch (const failure& cause) {
        throw failure(fmt::format("dial {}: {}", to_text(target.portable()), cause.what()));
    }
}

} // namespace

address really_reached(address target) noexcept {
    const auto ip = std::span(target.ip).subspan(is_v4(target) ? v4_prefix.size() : 0);
    if (std::ranges::all_of(ip, [](auto byte) { return byte == 0; })) {
        ip.front() = is_v4(target) ? 127 : 0;
        ip.back() = 1;
    }
    return target;
}

task<std::vector<socket_address>> look_up(std::string host, std::uint16_t port,
                                          clock::duration timeout) {
    if (const auto literal = parse_ip(host, port)) {
        co_return std::vector(1, socket_address(*literal));
    }
    std::function<resolution()> lookup = [host, port] { return resolve(host, port); };
    auto found = co_await blocking(std::move(lookup)).within(timeout, "the DNS lookup timed out");
    if (found.addresses.empty()) {
        throw failure(found.failure);
    }
    co_return families_in_turns(std::move(found.addresses));
}

task<stream> dial(tcp_options options) {
    const clock::duration timeout = options.timeout > 0s ? options.timeout : default_timeout;
    const auto deadline = clock::now() + timeout;
    if (const auto literal = parse_ip(options.host, options.port)) {
        co_return co_await connect(socket_address(*literal), options, deadline);
    }
    const auto targets = co_await look_up(options.host, options.port, timeout);
    std::vector<task<stream>> attempts;
    attempts.reserve(targets.size());
    for (const auto& target : targets) {
        attempts.push_back(connect(target, options, deadline));
    }
    auto outcome = co_await race(std::move(attempts), address_head_start);
    if (!outcome.won) {
        throw failure(reasons_in(outcome.failures));
    }
    co_return std::move(outcome.won);
}

} // namespace culvert::io
