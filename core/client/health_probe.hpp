// One look at a local service: whether it takes a connection, or answers a GET with 2xx.
#pragma once

#include "io/task.hpp"

#include <culvert/stream.hpp>
#include <culvert/value.hpp>

namespace culvert::client {

/// What an http probe asks for.
struct probe_target {
    std::uint16_t port = 0;
    std::string authority; ///< For the Host header.
    std::string path;

    bool operator==(const probe_target&) const = default;
};

struct probe_answer {
    unsigned status = 0;
    std::string location;
};

/// Where a Location header leads from `asked`, on the machine `host`. Throws `failure` if that is
/// not plain HTTP or not that machine, so a service cannot steer the client at others.
[[nodiscard]] probe_target redirected(probe_target asked, const std::string& host,
                                      std::string_view location);

class health_probe {
public:
    /// `proxy` is a definition with a `healthCheck`.
    explicit health_probe(value proxy);

    /// Throws `failure`, with the reason.
    io::task<> run() const;

private:
    io::task<stream> dial(std::uint16_t port) const;
    io::task<> connect_and_close() const;
    io::task<> follow_redirects() const;
    io::task<probe_answer> get(const probe_target& target) const;

    std::string host_;
    probe_target first_;
    bool is_http_;
    std::chrono::seconds timeout_;
    std::string header_lines_;

    /// A service that expects a PROXY header would turn a request without one down.
    std::string (*proxy_header_)(const address&, const address&) = nullptr;
};

} // namespace culvert::client
