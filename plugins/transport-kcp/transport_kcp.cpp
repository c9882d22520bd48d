// The `kcp` transport: clients reach the server over a reliable stream on UDP.

#include "listener.hpp"
#include "session.hpp"

#include <culvert/transport.hpp>

#include <random>

namespace {

using culvert::value;

/// What frp uses on a socket that has punched a hole, where neither end listens.
constexpr std::uint32_t adopted_conversation = 1;

/// A new session, until its peer has answered.
class attempt : culvert::pinned {
public:
    attempt(value config, culvert::outcome_handler on_outcome)
        : on_outcome_(std::move(on_outcome)),
          local_ip_(config["transport"]["connectServerLocalIP"].text()) {
        const auto host = config["serverAddr"].text();
        const auto port = config["serverPort"].integer<std::uint16_t>();
        const std::chrono::seconds patience(config["transport"]["dialServerTimeout"].integer());
        target_ = culvert::host_and_port(host, port);
        deadline_.start(patience.count() > 0 ? patience : std::chrono::seconds(10));
        lookup_ = culvert::resolve_name(host, port, [this](auto found, std::string_view reason) {
            found.empty() ? report({}, reason) : dial(found.front());
        });
    }

    attempt(culvert::udp_socket socket, const culvert::address& peer,
            culvert::outcome_handler on_outcome)
        : on_outcome_(std::move(on_outcome)), target_(culvert::to_text(peer)) {
        start(adopted_conversation, std::move(socket), peer);
    }

private:
    void dial(const culvert::address& server) {
        culvert_error error{};
        culvert::udp_socket socket({.host = local_ip_,
                                    .peer = server,
                                    .flags = CULVERT_UDP_CONNECTION,
                                    .receive_buffer = kcp::socket_buffer,
                                    .send_buffer = kcp::socket_buffer},
                                   error);
        if (socket) {
            start(std::random_device()(), std::move(socket), server);
        } else {
            report({}, error.message);
        }
    }

    void start(std::uint32_t conversation, culvert::udp_socket socket,
               const culvert::address& peer) {
        opening_ = culvert::stream(new kcp::session(conversation, std::move(socket), peer));
        opening_.on_ready(culvert::bind<&attempt::on_ready>(this));
    }

    void on_ready(std::uint32_t /*events*/) {
        if (const auto result = opening_.handshake(); result > 0) {
            report(culvert::stream(opening_.release()), {});
        } else if (result == CULVERT_FAILED) {
            give_up(opening_.why_cut());
        }
    }

    void on_deadline() { give_up("no answer in time"); }

    void give_up(const std::string& cause) { report({}, "dial kcp " + target_ + ": " + cause); }

    /// The handler may destroy this.
    void report(culvert::stream connected, std::string_view reason) {
        opening_.reset();
        if (const auto handler = std::exchange(on_outcome_, nullptr)) {
            handler(std::move(connected), reason);
        }
    }

    culvert::outcome_handler on_outcome_;
    std::string local_ip_;
    std::string target_;
    culvert::handle lookup_;
    culvert::stream opening_;
    culvert::timer deadline_{culvert::bind<&attempt::on_deadline>(this)};
};

struct kcp_transport {
    static culvert::handle listen(value config, culvert::stream_handler on_accept) {
        return culvert::box<kcp::listener>(config["bindAddr"].text(),
                                           config["kcpBindPort"].integer<std::uint16_t>(),
                                           std::move(on_accept));
    }

    static culvert::handle dial(value config, culvert::outcome_handler on_dialed) {
        return culvert::box<attempt>(config, std::move(on_dialed));
    }

    /// Both ends do the same.
    static culvert::handle adopt(value /*config*/, culvert_side /*side*/,
                                 culvert::udp_socket socket, const culvert::address& peer,
                                 culvert::outcome_handler on_connected) {
        return culvert::box<attempt>(std::move(socket), peer, std::move(on_connected));
    }
};

} // namespace

CULVERT_PLUGIN(culvert::transport_type<kcp_transport>("kcp"))
