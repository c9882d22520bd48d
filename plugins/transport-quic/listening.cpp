// The server's port. It sees the packets that no connection's own socket takes, and keeps nothing
// for a sender until the gate admits it.

#include "connection.hpp"
#include "gate.hpp"
#include "transport.hpp"

#include <culvert/abi/seed.h>
#include <culvert/log.hpp>
#include <culvert/steering.hpp>

#include <fstream>

namespace culvert::quic {
namespace {

constexpr ngtcp2_duration token_lifetime = 10 * NGTCP2_SECONDS;

/// Long enough to pass for any other packet.
constexpr std::size_t largest_reset = 43;
constexpr std::size_t smallest_reset =
    NGTCP2_MIN_STATELESS_RESET_RANDLEN + NGTCP2_STATELESS_RESET_TOKENLEN;

std::string_view seed_named(std::string_view name) noexcept {
    return view(host_table<culvert_seeds>(CULVERT_SEEDS_ID).seed(text(name)));
}

/// The next process on this port must arrive at the same one, and no other machine may. The
/// kernel's boot id is such a secret, and needs no file of ours.
std::string reset_secret_for(const udp_options& place) {
    std::string boot;
    std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
    return (boot.empty() ? std::string(seed_named("quic reset")) : boot) +
           host_and_port(place.host, place.port);
}

class accepted_outlet final : public outlet {
public:
    accepted_outlet(std::unique_ptr<steered_port> port, gate::ticket handshaking) noexcept
        : port_(std::move(port)), handshaking_(std::move(handshaking)) {}

    udp_socket& socket() noexcept override { return port_->socket(); }
    void deliver_to(connection& receiver) override { port_->watch(&receiver); }
    bool follows_peer() const noexcept override { return true; }
    bool follow(const datagram& path) override { return port_->connect(path); }
    void add_id(std::string_view id) override { port_->add_key(std::string(id)); }
    void remove_id(std::string_view id) override { port_->remove_key(std::string(id)); }
    void on_established() override { handshaking_.reset(); }

private:
    std::unique_ptr<steered_port> port_;
    gate::ticket handshaking_;
};

class listener : pinned {
public:
    listener(value config, const udp_options& place, stream_handler on_accept)
        : shared_(new endpoint{.tls = {CULVERT_SERVER, tls::set_up_end(CULVERT_SERVER, config)},
                               .tuned = tuning(config),
                               .reset_secret = reset_secret_for(place)}),
          port_(place, std::move(on_accept)) {
        port_.socket().watch(this);
    }

    void on_datagrams(std::span<const datagram> batch) {
        for (const auto& packet : batch) {
            if (packet.payload.size > 0) {
                receive(packet);
            }
        }
    }

    static void on_socket_events(std::uint32_t /*events*/) noexcept {}

private:
    void receive(const datagram& packet) {
        const auto bytes = view(packet.payload);
        ngtcp2_version_cid ids{};
        const int result =
            ngtcp2_pkt_decode_version_cid(&ids, octets(bytes), bytes.size(), id_size);
        if (result == NGTCP2_ERR_VERSION_NEGOTIATION) {
            offer_version(packet, ids);
        }
        if (result != 0 || steering_listener::forward(chars(ids.dcid, ids.dcidlen), packet)) {
            return;
        }
        if (ngtcp2_pkt_hd header{}; ids.scid == nullptr) {
            reset(packet, ids);
        } else if (ngtcp2_accept(&header, octets(bytes), bytes.size()) == 0) {
            greet(packet, header);
        }
    }

    void greet(const datagram& packet, const ngtcp2_pkt_hd& header) {
        introduction first(header);
        const bool has_token =
            header.tokenlen > 0 && *header.token == NGTCP2_CRYPTO_TOKEN_MAGIC_RETRY2;
        if (has_token && !verify_token(packet, header, first)) {
            return;
        }
        auto ticket = gate_->admit(packet.peer, has_token);
        if (!ticket) {
            if (!has_token) {
                ask_to_retry(packet, header);
            }
            return;
        }
        const std::string key(chars(header.dcid));
        const auto make = [shared = shared_, ticket, first,
                           ends = packet](std::unique_ptr<steered_port> port) {
            try {
                auto way = std::make_unique<accepted_outlet>(std::move(port), ticket);
                return stream(new connection(shared, std::move(way), ends, &first));
            } catch (const failure& cause) {
                write_log(CULVERT_WARN, cause.what());
                return stream();
            }
        };
        port_.open(key, packet, make);
        steering_listener::forward(key, packet);
    }

    bool verify_token(const datagram& packet, const ngtcp2_pkt_hd& header,
                      introduction& first) const {
        path from(packet.local, packet.peer);
        const auto& sender = from.raw()->remote;
        first.token = chars(header.token, header.tokenlen);
        return ngtcp2_crypto_verify_retry_token2(
                   &first.before_retry.emplace(), header.token, header.tokenlen,
                   octets(token_secret_), token_secret_.size(), header.version, sender.addr,
                   sender.addrlen, &header.dcid, token_lifetime, stamp_now()) == 0;
    }

    // Replies without a connection. None is as large as the packet that it answers.

    void ask_to_retry(const datagram& packet, const ngtcp2_pkt_hd& header) {
        path from(packet.local, packet.peer);
        const auto& sender = from.raw()->remote;
        const auto new_id = random_id();
        std::array<std::uint8_t, NGTCP2_CRYPTO_MAX_RETRY_TOKENLEN2> token{};
        const auto size = ngtcp2_crypto_generate_retry_token2(
            token.data(), octets(token_secret_), token_secret_.size(), header.version, sender.addr,
            sender.addrlen, &new_id, &header.dcid, stamp_now());
        if (size > 0) {
            reply(packet, ngtcp2_crypto_write_retry(reply_.data(), reply_.size(), header.version,
                                                    &header.scid, &new_id, &header.dcid,
                                                    token.data(), count_of(size)));
        }
    }

    void offer_version(const datagram& packet, const ngtcp2_version_cid& ids) {
        const std::uint32_t spoken = NGTCP2_PROTO_VER_V1;
        reply(packet,
              ngtcp2_pkt_write_version_negotiation(reply_.data(), reply_.size(), 0, ids.scid,
                                                   ids.scidlen, ids.dcid, ids.dcidlen, &spoken, 1));
    }

    void reset(const datagram& packet, const ngtcp2_version_cid& ids) {
        const auto size = std::min(packet.payload.size - 1, largest_reset);
        const auto& secret = shared_->reset_secret;
        ngtcp2_cid id{};
        ngtcp2_cid_init(&id, ids.dcid, ids.dcidlen);
        std::array<std::uint8_t, NGTCP2_STATELESS_RESET_TOKENLEN> token{};
        if (size < smallest_reset || ngtcp2_crypto_generate_stateless_reset_token(
                                         token.data(), octets(secret), secret.size(), &id) != 0) {
            return;
        }
        std::array<std::uint8_t, largest_reset> noise{};
        fill_at_random(noise);
        reply(packet, ngtcp2_pkt_write_stateless_reset(reply_.data(), size, token.data(),
                                                       noise.data(), size - token.size()));
    }

    void reply(datagram to, ngtcp2_ssize size) {
        if (size > 0) {
            to.payload = text(chars(reply_.data(), count_of(size)));
            std::ignore = port_.socket().send(to);
        }
    }

    std::shared_ptr<const endpoint> shared_;
    std::shared_ptr<gate> gate_ = std::make_shared<gate>();
    std::string_view token_secret_ = seed_named("quic retry");
    std::array<std::uint8_t, NGTCP2_MAX_UDP_PAYLOAD_SIZE> reply_{};
    steering_listener port_;
};

} // namespace

handle transport::listen(value config, stream_handler on_accept) {
    const udp_options place{.host = config["bindAddr"].text(),
                            .port = config["quicBindPort"].integer<std::uint16_t>(),
                            .flags = CULVERT_UDP_DONT_FRAGMENT,
                            .receive_buffer = socket_buffer_size,
                            .send_buffer = socket_buffer_size};
    return box<listener>(config, place, std::move(on_accept));
}

} // namespace culvert::quic
