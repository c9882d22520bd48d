// Connections with a socket to themselves: dialed to the server, or over one that is handed to us.

#include "connection.hpp"
#include "transport.hpp"

#include <culvert/log.hpp>

namespace culvert::quic {
namespace {

/// A handed socket may fragment, and then any probe would pass.
constexpr std::size_t largest_on_handed_socket = 1372;

class handed_outlet final : public outlet {
public:
    explicit handed_outlet(udp_socket given) noexcept : socket_(std::move(given)) {}

    udp_socket& socket() noexcept override { return socket_; }
    void deliver_to(connection& receiver) override { socket_.watch(&receiver); }

private:
    udp_socket socket_;
};

class dialed_outlet final : public outlet {
public:
    explicit dialed_outlet(udp_options options) : options_(std::move(options)), socket_(options_) {}

    udp_socket& socket() noexcept override { return socket_; }

    void deliver_to(connection& receiver) override {
        receiver_ = &receiver;
        socket_.watch(receiver_);
    }

    /// A socket keeps the address that it began with, even when the machine has left that network.
    /// To ngtcp2 and the server, a new one looks like a NAT that has changed its mapping.
    void on_silence() override {
        culvert_error ignored{};
        udp_socket fresh(options_, ignored);
        if (fresh && !same_ip(fresh.local(), socket_.local())) {
            write_log(CULVERT_INFO, "QUIC: our address is now " + ip_text(fresh.local()));
            socket_ = std::move(fresh);
            socket_.watch(receiver_);
        }
    }

private:
    udp_options options_;
    udp_socket socket_;
    connection* receiver_ = nullptr;
};

/// Hands over what `make` gives, or why it threw. `tell` may destroy its own holder.
void report(outcome_handler& tell, const auto& make) {
    const auto call = std::move(tell);
    stream made;
    std::string reason;
    try {
        made = make();
    } catch (const failure& cause) {
        reason = cause.what();
    }
    call(std::move(made), reason);
}

/// Waits for the next turn or, at the accepting end, for the peer's first packet.
class adoption : pinned {
public:
    adoption(std::shared_ptr<const endpoint> shared, udp_socket socket, const address& peer,
             outcome_handler on_connected)
        : shared_(std::move(shared)), socket_(std::move(socket)),
          ends_{.peer = peer, .local = socket_.local()}, on_connected_(std::move(on_connected)) {
        if (shared_->tls.side() == CULVERT_CLIENT) {
            next_turn_.defer();
        } else {
            socket_.watch(this);
        }
    }

    void on_datagrams(std::span<const datagram> batch) {
        for (; !batch.empty(); batch = batch.subspan(1)) {
            const auto bytes = view(batch.front().payload);
            ngtcp2_pkt_hd header{};
            if (same_address(batch.front().peer, ends_.peer) && !bytes.empty() &&
                ngtcp2_accept(&header, octets(bytes), bytes.size()) == 0) {
                const introduction first(header);
                ends_.local = batch.front().local;
                report(on_connected_, [&] { return connect(&first, batch); });
                return;
            }
        }
    }

    static void on_socket_events(std::uint32_t /*events*/) noexcept {}

private:
    void dial() {
        report(on_connected_, [this] { return connect(nullptr, {}); });
    }

    stream connect(const introduction* first, std::span<const datagram> arrived) {
        auto way = std::make_unique<handed_outlet>(std::move(socket_));
        auto* made = new connection(shared_, std::move(way), ends_, first);
        made->on_datagrams(arrived);
        return stream(made);
    }

    std::shared_ptr<const endpoint> shared_;
    udp_socket socket_;
    datagram ends_;
    outcome_handler on_connected_;
    timer next_turn_{bind<&adoption::dial>(this)};
};

} // namespace

handle transport::dial(value config, outcome_handler on_dialed) {
    // QUIC always has TLS, so `transport.tls.enable` must not turn a configured check off.
    const std::shared_ptr<const endpoint> shared(new endpoint{
        .tls = {CULVERT_CLIENT, tls::set_up_end(CULVERT_CLIENT, config)}, .tuned = tuning(config)});
    udp_options options{.host = config["transport"]["connectServerLocalIP"].text(),
                        .flags = CULVERT_UDP_DONT_FRAGMENT | CULVERT_UDP_CONNECTION,
                        .receive_buffer = socket_buffer_size,
                        .send_buffer = socket_buffer_size};
    auto connect = [shared, options, tell = std::move(on_dialed)](std::span<const address> found,
                                                                  std::string_view reason) mutable {
        report(tell, [&] {
            if (found.empty()) {
                throw failure(std::string(reason));
            }
            options.peer = found.front();
            auto way = std::make_unique<dialed_outlet>(options);
            const datagram ends{.peer = options.peer, .local = way->socket().local()};
            return stream(new connection(shared, std::move(way), ends, nullptr));
        });
    };
    return resolve_name(config["serverAddr"].text(), config["serverPort"].integer<std::uint16_t>(),
                        std::move(connect));
}

handle transport::adopt(value config, culvert_side side, udp_socket socket, const address& peer,
                        outcome_handler on_connected) {
    std::shared_ptr<endpoint> shared(
        new endpoint{.tls = {side, tls::set_up_end(side, {})}, .tuned = tuning(config)});
    shared->tuned.largest_packet = largest_on_handed_socket;
    return box<adoption>(std::move(shared), std::move(socket), peer, std::move(on_connected));
}

} // namespace culvert::quic
