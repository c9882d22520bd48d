// Setting ngtcp2 up for a connection, and what its callbacks and errors mean.

#include "connection.hpp"

namespace culvert::quic {
namespace {

/// This window only bounds what waits behind a lost packet. ngtcp2 grows it.
constexpr std::uint64_t initial_connection_window = 4 << 20;
constexpr std::uint64_t largest_connection_window = growth_budget;

/// The payloads that fit Ethernet with IPv6 and with IPv4, PPPoE, WireGuard, other tunnels, the
/// least that IPv6 allows, and jumbo frames. ngtcp2 skips those that an earlier answer rules out.
constexpr std::array<std::uint16_t, 7> packet_sizes{1452, 1472, 1444, 1372, 1342, 1232, 8952};

constexpr std::size_t most_peer_ids = 4;

ngtcp2_settings settings_for(const tuning& tuned, ngtcp2_tstamp now) noexcept {
    ngtcp2_settings settings;
    ngtcp2_settings_default(&settings);
    settings.initial_ts = now;
    settings.cc_algo = NGTCP2_CC_ALGO_BBR;
    settings.max_window = largest_connection_window;
    settings.max_tx_udp_payload_size = tuned.largest_packet;
    settings.pmtud_probes = packet_sizes.data();
    settings.pmtud_probeslen = packet_sizes.size();
    return settings;
}

ngtcp2_transport_params parameters_for(const tuning& tuned) noexcept {
    ngtcp2_transport_params offered;
    ngtcp2_transport_params_default(&offered);
    offered.initial_max_data = initial_connection_window;
    offered.initial_max_stream_data_bidi_local = initial_window;
    offered.initial_max_stream_data_bidi_remote = initial_window;
    offered.initial_max_streams_bidi = static_cast<std::uint64_t>(tuned.most_streams);
    offered.max_idle_timeout = nanoseconds(tuned.idle_timeout);
    offered.active_connection_id_limit = most_peer_ids;
    offered.max_datagram_frame_size = tuned.largest_packet;
    return offered;
}

void make_reset_token(std::uint8_t* token, const endpoint& shared, const ngtcp2_cid& id) noexcept {
    const auto& secret = shared.reset_secret;
    if (secret.empty() || ngtcp2_crypto_generate_stateless_reset_token(token, octets(secret),
                                                                       secret.size(), &id) != 0) {
        fill_at_random({token, NGTCP2_STATELESS_RESET_TOKENLEN});
    }
}

} // namespace

struct connection::callbacks {
    static connection& self(void* context) noexcept { return *static_cast<connection*>(context); }
    static channel& channel_in(void* context) noexcept { return *static_cast<channel*>(context); }

    static int on_established(ngtcp2_conn*, void* context) noexcept {
        self(context).on_established();
        return 0;
    }

    static int on_open(ngtcp2_conn*, std::int64_t id, void* context) noexcept {
        self(context).unaccepted_.emplace_back(self(context).add_channel(id));
        self(context).news_ |= CULVERT_READABLE;
        return 0;
    }

    static int on_data(ngtcp2_conn*, std::uint32_t flags, std::int64_t, std::uint64_t,
                       const std::uint8_t* data, std::size_t size, void* context,
                       void* target) noexcept {
        auto& reader = channel_in(target);
        const auto before = reader.input_.size();
        self(context).give_shared_credit(size);
        reader.on_data(chars(data, size), (flags & NGTCP2_STREAM_DATA_FLAG_FIN) != 0);
        if (constexpr auto piece = receive_queue::largest_piece / 2;
            before < piece && before + size >= piece) {
            self(context).piece_is_ready_ = true;
        }
        return 0;
    }

    static int on_acknowledged(ngtcp2_conn*, std::int64_t, std::uint64_t, std::uint64_t size, void*,
                               void* target) noexcept {
        channel_in(target).on_acknowledged(size);
        return 0;
    }

    static int on_credit(ngtcp2_conn*, std::int64_t, std::uint64_t, void*, void* target) noexcept {
        if (target != nullptr) {
            channel_in(target).wake_writer();
        }
        return 0;
    }

    static int on_reset(ngtcp2_conn*, std::int64_t, std::uint64_t, std::uint64_t, void*,
                        void* target) noexcept {
        if (target != nullptr) {
            channel_in(target).on_cut("connection reset by peer");
        }
        return 0;
    }

    static int on_close(ngtcp2_conn*, std::uint32_t, std::int64_t, std::uint64_t code,
                        void* context, void* target) noexcept {
        self(context).on_stream_closed(channel_in(target), code != code_done);
        return 0;
    }

    static int on_datagram(ngtcp2_conn*, std::uint32_t, const std::uint8_t* data, std::size_t size,
                           void* context) noexcept {
        const auto whole = chars(data, size);
        const auto* beside = size >= datagram_queue::id_size
                                 ? self(context).find(load_big<std::uint32_t>(whole.data()))
                                 : nullptr;
        if (beside != nullptr && beside->on_datagram_.function != nullptr) {
            beside->on_datagram_(text(whole.substr(datagram_queue::id_size)));
        }
        return 0;
    }

    static int make_id(ngtcp2_conn*, ngtcp2_cid* id, std::uint8_t* token, std::size_t,
                       void* context) noexcept {
        *id = random_id();
        make_reset_token(token, *self(context).shared_, *id);
        self(context).outlet_->add_id(chars(*id));
        return 0;
    }

    static int drop_id(ngtcp2_conn*, const ngtcp2_cid* id, void* context) noexcept {
        self(context).outlet_->remove_id(chars(*id));
        return 0;
    }

    static int on_stateless_reset(ngtcp2_conn*, const ngtcp2_pkt_stateless_reset*,
                                  void* context) noexcept {
        self(context).fail("the peer has lost the connection: was it restarted?", nullptr);
        return 0;
    }

    static constexpr ngtcp2_callbacks table{
        .client_initial = ngtcp2_crypto_client_initial_cb,
        .recv_client_initial = ngtcp2_crypto_recv_client_initial_cb,
        .recv_crypto_data = ngtcp2_crypto_recv_crypto_data_cb,
        .handshake_completed = on_established,
        .encrypt = ngtcp2_crypto_encrypt_cb,
        .decrypt = ngtcp2_crypto_decrypt_cb,
        .hp_mask = ngtcp2_crypto_hp_mask_cb,
        .recv_stream_data = on_data,
        .acked_stream_data_offset = on_acknowledged,
        .stream_open = on_open,
        .stream_close = on_close,
        .recv_stateless_reset = on_stateless_reset,
        .recv_retry = ngtcp2_crypto_recv_retry_cb,
        .rand = [](std::uint8_t* into, std::size_t size,
                   const ngtcp2_rand_ctx*) noexcept { fill_at_random({into, size}); },
        .get_new_connection_id = make_id,
        .remove_connection_id = drop_id,
        .update_key = ngtcp2_crypto_update_key_cb,
        .stream_reset = on_reset,
        .extend_max_stream_data = on_credit,
        .delete_crypto_aead_ctx = ngtcp2_crypto_delete_crypto_aead_ctx_cb,
        .delete_crypto_cipher_ctx = ngtcp2_crypto_delete_crypto_cipher_ctx_cb,
        .recv_datagram = on_datagram,
        .get_path_challenge_data = ngtcp2_crypto_get_path_challenge_data_cb,
        .version_negotiation = ngtcp2_crypto_version_negotiation_cb,
    };
};

void connection::start_engine(const introduction* first) {
    auto settings = settings_for(shared_->tuned, pacer_.now());
    auto offered = parameters_for(shared_->tuned);
    path joined(ends_.local, ends_.peer);
    const auto own_id = random_id();
    ngtcp2_conn* made = nullptr;
    int result = 0;
    if (first == nullptr) {
        const auto server_id = random_id();
        result =
            ngtcp2_conn_client_new(&made, &server_id, &own_id, joined.raw(), NGTCP2_PROTO_VER_V1,
                                   &callbacks::table, &settings, &offered, nullptr, this);
    } else {
        offered.original_dcid = first->before_retry.value_or(first->server_id);
        offered.original_dcid_present = 1;
        if (first->before_retry) {
            offered.retry_scid = first->server_id;
            offered.retry_scid_present = 1;
            settings.token = octets(first->token);
            settings.tokenlen = first->token.size();
            settings.token_type = NGTCP2_TOKEN_TYPE_RETRY;
        }
        make_reset_token(offered.stateless_reset_token, *shared_, own_id);
        offered.stateless_reset_token_present = 1;
        result =
            ngtcp2_conn_server_new(&made, &first->client_id, &own_id, joined.raw(), first->version,
                                   &callbacks::table, &settings, &offered, nullptr, this);
    }
    if (result != 0) {
        throw failure(std::string("start QUIC: ") + ngtcp2_strerror(result));
    }
    engine_.reset(made);
    tls_.attach(made);
    outlet_->add_id(chars(own_id));
}

void connection::on_established() {
    established_ = true;
    std::array<char, sizeof CULVERT_ALPN> protocol{};
    peer_is_culvert_ = tls_.fact(CULVERT_FACT_ALPN, protocol) < protocol.size() &&
                       std::string_view(protocol.data()) == CULVERT_ALPN;
    news_ |= CULVERT_READABLE | CULVERT_WRITABLE;
    outlet_->on_established();
    if (const auto theirs = ngtcp2_conn_get_remote_transport_params(engine())->max_idle_timeout) {
        idle_timeout_ = std::min(idle_timeout_, theirs);
    }
    if (const auto keepalive = shared_->tuned.keepalive; keepalive.count() > 0) {
        ngtcp2_conn_set_keep_alive_timeout(engine(),
                                           std::min(nanoseconds(keepalive), idle_timeout_ / 2));
    }
}

void connection::on_stream_closed(channel& closed, bool cut) {
    closed.on_closed(cut);
    if (ngtcp2_conn_is_local_stream(engine(), closed.id_) == 0) {
        ngtcp2_conn_extend_max_streams_bidi(engine(), 1);
    }
    if (!closed.owned_) {
        channels_.erase(closed.id_);
        delete &closed;
    }
}

// Failure.

void connection::check(int result) {
    if (result == 0 || failed()) {
        return;
    }
    ngtcp2_ccerr farewell;
    if (result == NGTCP2_ERR_DRAINING) {
        fail_as_the_peer_says();
    } else if (result == NGTCP2_ERR_IDLE_CLOSE) {
        fail("the peer has been silent for transport.quic.maxIdleTimeout", nullptr);
    } else if (result == NGTCP2_ERR_DROP_CONN || result == NGTCP2_ERR_RETRY) {
        fail("QUIC: the first packet is not valid", nullptr);
    } else if (result == NGTCP2_ERR_CRYPTO) {
        const auto alert = ngtcp2_conn_get_tls_alert(engine());
        refused_ = !tls_.objection().empty();
        ngtcp2_ccerr_set_tls_alert(&farewell, alert, nullptr, 0);
        fail(refused_ ? tls_.objection() : describe_alert(alert), &farewell);
    } else {
        ngtcp2_ccerr_set_liberr(&farewell, result, nullptr, 0);
        fail(std::string("QUIC: ") + ngtcp2_strerror(result), &farewell);
    }
}

void connection::fail_as_the_peer_says() {
    const auto& said = *ngtcp2_conn_get_ccerr(engine());
    const auto code = said.error_code;
    if (said.type != NGTCP2_CCERR_TYPE_TRANSPORT || code == NGTCP2_NO_ERROR ||
        code == NGTCP2_APPLICATION_ERROR) {
        fail("the peer closed the connection", nullptr);
    } else if (const auto alert = static_cast<std::uint8_t>(code);
               code - alert == NGTCP2_CRYPTO_ERROR) {
        refused_ = is_about_a_certificate(alert);
        fail("the peer sent " + describe_alert(alert), nullptr);
    } else {
        fail("the peer closed the connection with QUIC error " + std::to_string(code), nullptr);
    }
}

void connection::hang_up(std::string_view reason) {
    ngtcp2_ccerr farewell;
    ngtcp2_ccerr_set_application_error(&farewell, code_done, nullptr, 0);
    fail(reason, &farewell);
}

/// If the farewell is lost, the peer's next packet gets a stateless reset, or it times out.
void connection::fail(std::string_view reason, const ngtcp2_ccerr* farewell) {
    if (failed()) {
        return;
    }
    failure_ = reason;
    end_of_turn_.defer();
    if (farewell == nullptr) {
        return;
    }
    std::array<std::uint8_t, NGTCP2_MAX_UDP_PAYLOAD_SIZE> packet{};
    const auto size = ngtcp2_conn_write_connection_close(engine(), nullptr, nullptr, packet.data(),
                                                         packet.size(), farewell, pacer_.now());
    if (size > 0) {
        auto last = ends_;
        last.payload = text(chars(packet.data(), static_cast<std::size_t>(size)));
        std::ignore = outlet_->socket().send(last);
        outlet_->socket().flush();
    }
}

} // namespace culvert::quic
