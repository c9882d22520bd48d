// The local service behind the tunnel. It lets a connection go without complaint: whether the end
// came too early is for the user's side to say.
#pragma once

#include "role.hpp"
#include "socket.hpp"

#include <memory>
#include <unordered_map>

namespace culvert::load {

enum class service {
    echo,   ///< Returns what it receives.
    sink,   ///< Receives and checks the pattern.
    source, ///< Sends the pattern without end.
};

class backend final : public role, private watcher {
public:
    backend(event_loop& loop, service kind, std::uint16_t port);
    ~backend() override;

    std::uint64_t work() const override { return bytes_moved_; }
    void finish() override;

private:
    class connection;

    void on_ready(std::uint32_t events) override;

    event_loop& loop_;
    service kind_;
    tcp_socket listener_;
    std::unordered_map<const connection*, std::unique_ptr<connection>> connections_;
    std::uint64_t bytes_moved_ = 0;
};

} // namespace culvert::load
