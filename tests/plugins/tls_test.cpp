// The security layer, against plain OpenSSL and against itself.

#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <culvert/openssl.hpp>

#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace culvert::test {
namespace {

using openssl::owned;
using openssl::require;

std::string drained(BIO* source) {
    std::string bytes(BIO_ctrl_pending(source), '\0');
    BIO_read(source, bytes.data(), openssl::length(bytes));
    return bytes;
}

/// A fresh key and its self-signed certificate for "tunnel.test", in one file.
scratch_file make_identity() {
    const owned<EVP_PKEY, EVP_PKEY_free> key(require(EVP_EC_gen("P-256"), "make a key"));
    const owned<X509, X509_free> certificate(X509_new());
    auto* name = X509_get_subject_name(certificate.get());
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, openssl::bytes("tunnel.test"), -1, -1, 0);
    X509_set_issuer_name(certificate.get(), name);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    require(X509_sign(certificate.get(), key.get(), EVP_sha256()), "sign a certificate");

    const owned<BIO, BIO_free> pem(BIO_new(BIO_s_mem()));
    PEM_write_bio_X509(pem.get(), certificate.get());
    PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    return scratch_file(drained(pem.get()));
}

stream secured(culvert_side side, stream lower, std::string_view config = {}) {
    return load_setup(side, config)->layer_for(session::role::security).wrap(std::move(lower));
}

struct tls_flavour {
    culvert_side our_side;
    int version;
    std::string suite;

    friend std::ostream& operator<<(std::ostream& out, const tls_flavour& flavour) {
        auto name = flavour.suite;
        std::ranges::replace(name, '-', '_');
        return out << (flavour.our_side == CULVERT_SERVER ? "server_" : "client_") << name;
    }
};

std::vector<tls_flavour> flavours_since(int oldest) {
    std::vector<tls_flavour> all;
    for (const culvert_side side : {CULVERT_SERVER, CULVERT_CLIENT}) {
        for (const auto* suite :
             {"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"}) {
            all.push_back({side, TLS1_3_VERSION, suite});
        }
        if (oldest == TLS1_2_VERSION) {
            all.push_back({side, TLS1_2_VERSION, "ECDHE-ECDSA-AES128-GCM-SHA256"});
        }
    }
    return all;
}

/// ours <-> plugin <-> wire <-> OpenSSL in memory, whose records the test may alter on their way
class tls_peer_test : public loop_test, public ::testing::WithParamInterface<tls_flavour> {
protected:
    void connect(const stream_shape& shape = {}) {
        auto ends = memory_pair(shape);
        ours.emplace(secured(GetParam().our_side, std::move(ends.near)));
        wire.emplace(std::move(ends.far));
        start_peer();
        ASSERT_TRUE(
            exchange_until([&] { return ours->connected() && SSL_is_init_finished(peer()) == 1; }));
        ASSERT_EQ(SSL_get_cipher_name(peer()), GetParam().suite);
    }

    SSL* peer() { return peer_.get(); }

    /// The peer's records for `plain`, behind any others that it has not sent.
    std::string sealed(std::string_view plain) {
        require(SSL_write(peer(), plain.data(), openssl::length(plain)), "write");
        return drained(SSL_get_wbio(peer()));
    }

    ::testing::AssertionResult exchange_until(const std::function<bool()>& condition) {
        return run_until([&] {
            const auto arrived = wire->take_received();
            BIO_write(SSL_get_rbio(peer()), arrived.data(), openssl::length(arrived));
            std::string piece(16 * kib, '\0');
            for (std::size_t size = 0;
                 SSL_read_ex(peer(), piece.data(), piece.size(), &size) == 1;) {
                peer_received.append(piece, 0, size);
            }
            ERR_clear_error(); // The plugin shares this thread's queue.
            wire->send(drained(SSL_get_wbio(peer())));
            settle();
            return condition();
        });
    }

    void expect_both_ways(std::size_t size) {
        const auto in = noise(size, 1);
        const auto out = noise(size, 2);
        wire->send(sealed(in));
        ASSERT_TRUE(
            exchange_until([&] { return ours->received().size() >= size || ours->done(); }));
        ASSERT_TRUE(same_bytes(ours->take_received(), in));
        ours->send(out);
        ASSERT_TRUE(exchange_until([&] { return peer_received.size() >= size; }));
        EXPECT_TRUE(same_bytes(std::exchange(peer_received, {}), out));
    }

    part<talker> ours;
    part<talker> wire;
    std::string peer_received;

private:
    void start_peer() {
        const auto& [our_side, version, suite] = GetParam();
        const owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
        peer_.reset(SSL_new(context.get()));
        SSL_set_bio(peer(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
        SSL_set_max_proto_version(peer(), version);
        (version == TLS1_3_VERSION ? SSL_set_ciphersuites : SSL_set_cipher_list)(peer(),
                                                                                 suite.c_str());
        if (our_side == CULVERT_SERVER) {
            SSL_set_connect_state(peer());
            return;
        }
        const auto identity = make_identity();
        SSL_use_certificate_file(peer(), identity.path().c_str(), SSL_FILETYPE_PEM);
        SSL_use_PrivateKey_file(peer(), identity.path().c_str(), SSL_FILETYPE_PEM);
        SSL_set_accept_state(peer());
    }

    owned<SSL, SSL_free> peer_;
};

INSTANTIATE_TEST_SUITE_P(as, tls_peer_test, ::testing::ValuesIn(flavours_since(TLS1_2_VERSION)),
                         ::testing::PrintToStringParamName());

TEST_P(tls_peer_test, carries_any_size_under_splits_and_backpressure) {
    connect({.capacity = 30'000, .splits = {1, 4, 7000, 30'000}});
    for (const auto size : {std::size_t{1}, 16 * kib, (16 * kib) + 1, 600 * kib}) {
        expect_both_ways(size);
    }
}

TEST_P(tls_peer_test, the_handshake_and_records_may_arrive_byte_by_byte) {
    connect({.splits = {1}});
    expect_both_ways(100);
}

TEST_P(tls_peer_test, close_notify_ends_the_peers_direction_only) {
    connect();
    wire->send(sealed("question"));
    SSL_shutdown(peer());
    ASSERT_TRUE(exchange_until([&] { return ours->done(); }));
    EXPECT_EQ(ours->received(), "question");
    ours->send("answer");
    EXPECT_TRUE(exchange_until([&] { return peer_received == "answer"; }));
    EXPECT_FALSE(ours->cut());
}

TEST_P(tls_peer_test, a_shutdown_sends_close_notify_and_reads_on) {
    connect();
    ours->send("question");
    ours->shutdown();
    ASSERT_TRUE(
        exchange_until([&] { return (SSL_get_shutdown(peer()) & SSL_RECEIVED_SHUTDOWN) != 0; }));
    EXPECT_EQ(peer_received, "question");
    wire->send(sealed("answer"));
    settle();
    EXPECT_EQ(ours->received(), "answer");
}

TEST_P(tls_peer_test, an_end_without_close_notify_is_a_cut) {
    for (const std::size_t kept_of_next : {0U, 3U, 10U}) {
        connect();
        wire->send(sealed("whole"));
        wire->send(sealed("truncated").substr(0, kept_of_next));
        wire->shutdown();
        settle();
        EXPECT_EQ(ours->received(), "whole") << kept_of_next;
        EXPECT_TRUE(ours->cut() && !ours->ended()) << kept_of_next;
    }
}

TEST_P(tls_peer_test, a_flipped_bit_is_a_cut_and_nothing_behind_it_is_given) {
    for (const std::size_t index : {0U, 3U, 14U, 25U}) { // Type, length, body and tag.
        connect();
        wire->send(sealed("good"));
        auto record = sealed("tampered");
        record.at(index) ^= '\x40';
        wire->send(record);
        wire->send(sealed(noise(20 * kib)));
        settle();
        EXPECT_TRUE(same_bytes(ours->received(), "good")) << "byte " << index;
        EXPECT_TRUE(ours->cut() && !ours->ended()) << "byte " << index;
    }
}

TEST_P(tls_peer_test, a_replayed_record_is_a_cut) {
    connect();
    const auto record = sealed("once");
    wire->send(record + record);
    settle();
    EXPECT_EQ(ours->received(), "once");
    EXPECT_TRUE(ours->cut());
}

TEST_P(tls_peer_test, the_channel_binding_is_rfc_9266s_and_only_in_tls_1_3) {
    connect();
    constexpr std::string_view label = "EXPORTER-Channel-Binding";
    std::string expected(32, '\0');
    SSL_export_keying_material(peer(), openssl::writable(expected), expected.size(), label.data(),
                               label.size(), nullptr, 0, 0);
    EXPECT_EQ(ours->line().fact(CULVERT_FACT_CHANNEL_BINDING),
              GetParam().version == TLS1_3_VERSION ? expected : "");
    EXPECT_EQ(ours->line().fact(CULVERT_FACT_ALPN), "");
}

class tls_1_3_peer_test : public tls_peer_test {};

INSTANTIATE_TEST_SUITE_P(as, tls_1_3_peer_test, ::testing::ValuesIn(flavours_since(TLS1_3_VERSION)),
                         ::testing::PrintToStringParamName());

TEST_P(tls_1_3_peer_test, padding_is_taken_off) {
    connect();
    SSL_set_block_padding(peer(), 512);
    const std::string ends_in_zeros("data\0\0\0", 7);
    const auto record = sealed(ends_in_zeros);
    ASSERT_GT(record.size(), 512U);
    wire->send(record);
    settle();
    EXPECT_EQ(ours->received(), ends_in_zeros);
}

TEST_P(tls_1_3_peer_test, follows_the_peers_key_updates_and_answers_only_a_request) {
    connect({.splits = {7, 1000}});
    int answers = 0;
    SSL_set_msg_callback_arg(peer(), &answers);
    SSL_set_msg_callback(
        peer(), [](int sending, int, int type, const void* body, std::size_t, SSL*, void* count) {
            if (sending == 0 && type == SSL3_RT_HANDSHAKE &&
                *static_cast<const unsigned char*>(body) == SSL3_MT_KEY_UPDATE) {
                ++*static_cast<int*>(count);
            }
        });
    for (int round = 0; round < 2; ++round) {
        ASSERT_EQ(SSL_key_update(peer(), SSL_KEY_UPDATE_NOT_REQUESTED), 1);
        expect_both_ways(100);
        EXPECT_EQ(answers, round);
        ASSERT_EQ(SSL_key_update(peer(), SSL_KEY_UPDATE_REQUESTED), 1);
        expect_both_ways(100);
        EXPECT_EQ(answers, round + 1);
    }
}

TEST_P(tls_1_3_peer_test, a_flood_of_key_updates_is_a_cut) {
    connect();
    for (int count = 0; count < 1000; ++count) {
        SSL_key_update(peer(), SSL_KEY_UPDATE_NOT_REQUESTED);
        ASSERT_EQ(SSL_do_handshake(peer()), 1);
    }
    wire->send(sealed("behind them"));
    settle();
    EXPECT_EQ(ours->received(), "");
    EXPECT_TRUE(ours->cut());
}

class tls_ticket_test : public tls_peer_test {};

INSTANTIATE_TEST_SUITE_P(as, tls_ticket_test,
                         ::testing::Values(tls_flavour{CULVERT_CLIENT, TLS1_3_VERSION,
                                                       "TLS_AES_128_GCM_SHA256"}),
                         ::testing::PrintToStringParamName());

TEST_P(tls_ticket_test, a_session_ticket_between_data_is_passed_over) {
    connect();
    expect_both_ways(100);
    ASSERT_EQ(SSL_new_session_ticket(peer()), 1);
    expect_both_ways(100);
}

class tls_pair_test : public loop_test {
protected:
    void connect(std::string_view server_config = {}, std::string_view client_config = {}) {
        auto ends = memory_pair({.capacity = 10'000, .splits = {1, 5000}});
        server.emplace(secured(CULVERT_SERVER, std::move(ends.near), server_config));
        client.emplace(secured(CULVERT_CLIENT, std::move(ends.far), client_config));
        settle();
    }

    static std::string showing(const scratch_file& identity) {
        return "transport.tls.certFile = '" + identity.path() + "'\n" +
               "transport.tls.keyFile = '" + identity.path() + "'\n";
    }

    static std::string trusting(const scratch_file& identity) {
        return "transport.tls.trustedCaFile = '" + identity.path() + "'\n";
    }

    const std::string right_name = "transport.tls.serverName = 'tunnel.test'\n";
    const scratch_file known = make_identity();
    const scratch_file stranger = make_identity();
    part<talker> server;
    part<talker> client;
};

TEST_F(tls_pair_test, carries_bulk_both_ways_also_behind_frps_first_byte) {
    connect();
    EXPECT_TRUE(carries_both_ways(*client, *server, 2 * mib));
    connect({}, "transport.tls.disableCustomTLSFirstByte = false");
    EXPECT_TRUE(carries_both_ways(*client, *server, kib));
}

TEST_F(tls_pair_test, two_culverts_know_each_other_and_share_a_binding_of_their_own) {
    connect();
    const auto binding = client->line().fact(CULVERT_FACT_CHANNEL_BINDING);
    EXPECT_EQ(server->line().fact(CULVERT_FACT_CHANNEL_BINDING), binding);
    EXPECT_EQ(server->line().fact(CULVERT_FACT_ALPN), CULVERT_ALPN);
    EXPECT_EQ(client->line().fact(CULVERT_FACT_ALPN), CULVERT_ALPN);
    EXPECT_EQ(to_text(server->line().peer()), "192.0.2.1:1000");
    EXPECT_FALSE(client->line().fact_as<bool>(CULVERT_FACT_PEER_TRUSTED));
    connect();
    EXPECT_NE(client->line().fact(CULVERT_FACT_CHANNEL_BINDING), binding);
}

TEST_F(tls_pair_test, with_mutual_tls_each_end_trusts_the_other_and_has_its_certificate) {
    connect(showing(known) + trusting(known), showing(known) + trusting(known) + right_name);
    for (auto* end : {&server->line(), &client->line()}) {
        EXPECT_TRUE(end->fact_as<bool>(CULVERT_FACT_PEER_TRUSTED));
        EXPECT_NE(end->fact(CULVERT_FACT_PEER_CERTIFICATE).find("tunnel.test"), std::string::npos);
    }
}

TEST_F(tls_pair_test, a_client_can_tell_that_a_certificate_was_refused) {
    const std::vector<std::pair<std::string, std::string>> mismatches{
        {showing(stranger), trusting(known) + right_name},
        {showing(known), trusting(known) + "transport.tls.serverName = 'other.test'"},
        {showing(known), "transport.tls.fingerprint = '" + std::string(64, '0') + "'"},
        {trusting(known), ""},
    };
    for (const auto& [server_config, client_config] : mismatches) {
        SCOPED_TRACE(server_config + client_config);
        connect(server_config, client_config);
        EXPECT_TRUE(client->cut());
        EXPECT_TRUE(client->line().fact_as<bool>(CULVERT_FACT_REFUSED));
        EXPECT_FALSE(client->line().fact_as<bool>(CULVERT_FACT_PEER_TRUSTED));
    }
}

TEST_F(tls_pair_test, a_reset_stays_a_reset) {
    connect();
    client->line().reset();
    settle();
    EXPECT_TRUE(server->cut() && !server->ended());
    EXPECT_FALSE(server->line().fact_as<bool>(CULVERT_FACT_REFUSED));
}

TEST_F(tls_pair_test, holds_little_for_a_stalled_peer_and_delivers_it_after_a_finish) {
    const auto bulk = noise(8 * mib);
    connect();
    server->stop_reading();
    client->send(bulk);
    settle();
    EXPECT_LT(client->sent(), 2 * mib);
    client->line().finish();
    server->resume_reading();
    settle();
    EXPECT_TRUE(server->ended());
    EXPECT_TRUE(same_bytes(server->received(), bulk.substr(0, client->sent())));
}

TEST_F(tls_pair_test, a_server_leaves_plain_connections_alone_unless_it_is_forced) {
    const auto claims = [](std::string_view config, std::uint8_t first_byte) {
        return load_setup(CULVERT_SERVER, config)
            ->layer_for(session::role::security)
            .claims(first_byte);
    };
    EXPECT_TRUE(claims("", 0x16));
    EXPECT_TRUE(claims("", 0x17));
    EXPECT_FALSE(claims("", 'o'));
    EXPECT_TRUE(claims("transport.tls.force = true", 'o'));
    EXPECT_TRUE(claims(trusting(known), 'o'));
}

} // namespace
} // namespace culvert::test
