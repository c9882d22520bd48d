#include "io/dial.hpp"

#include "io/await.hpp"
#include "io/socket.hpp"

#include <fmt/core.h>

namespace culvert::io {
namespace {

using namespace std::chrono_literals;

constexpr auto default_timeout = 10s;

task<std::vector<socket_address>> look_up(std::string host, std::uint16_t port) {
    std::function<resolution()> lookup = [host, port] { return resolve(host, port); };
    auto found = co_await blocking(std::move(lookup));
    if (found.addresses.empty()) {
        throw failure(found.failure);
    }
    co_return std::move(found.addresses);
}

/// The kernel takes the unspecified address to mean loopback.
address really_reached(address target) {
    const auto ip = std::span(target.ip).subspan(is_v4(target) ? v4_prefix.size() : 0);
    if (std::ranges::all_of(ip, [](auto byte) { return byte == 0; })) {
        ip.front() = is_v4(target) ? 127 : 0;
        ip.back() = 1;
    }
    return target;
}

task<stream> connect(socket_address target, const tcp_options& options, clock::duration timeout) {
    try {
        auto made = open_tcp_socket(target.family(), options);
        if (!made ||
            (::connect(made.get(), target.data(), target.size()) != 0 && errno != EINPROGRESS)) {
            throw failure(error_text());
        }
        auto connection = socket::adopt(std::move(made), really_reached(target.portable()),
                                        socket::state::connecting);
        co_await finish_handshake(connection).within(timeout, "timed out");
        co_return connection;
    } catch (const failure& cause) {
        throw failure(fmt::format("dial {}: {}", to_text(target.portable()), cause.what()));
    }
}

} // namespace

task<stream> dial(tcp_options options) {
    const clock::duration timeout = options.timeout > 0s ? options.timeout : default_timeout;
    if (const auto literal = parse_ip(options.host, options.port)) {
        co_return co_await connect(socket_address(*literal), options, timeout);
    }
    const auto deadline = clock::now() + timeout;
    const auto targets =
        co_await look_up(options.host, options.port).within(timeout, "the DNS lookup timed out");
    std::string reasons;
    auto left = std::ssize(targets);
    for (const auto& target : targets) {
        try {
            co_return co_await connect(target, options, (deadline - clock::now()) / left--);
        } catch (const failure& cause) {
            reasons += (reasons.empty() ? "" : "; ") + std::string(cause.what());
        }
    }
    throw failure(reasons);
}

} // namespace culvert::io
