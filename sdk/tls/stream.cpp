// One TLS connection over any stream.
//
// OpenSSL reads from a buffer that is filled in large blocks, and writes into the filter's output,
// so that one system call carries many records.

#include "trust.hpp"

#include <culvert/filter.hpp>

#include <optional>

namespace culvert::tls {
namespace {

using owned_connection = openssl::owned<SSL, SSL_free>;

/// Larger reads measure no faster: the bytes leave the cache before they are decrypted.
constexpr std::size_t read_size = 64 << 10;
constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t record_overhead = 32;

/// OpenSSL reads on until it has plain bytes, so a peer that sent nothing but these would hold the
/// loop for as long as it liked.
constexpr int most_key_updates_per_second = 32;

constexpr std::string_view binding_label = "EXPORTER-Channel-Binding";
constexpr std::size_t binding_size = 32;

bool is_about_a_certificate(int reason) {
    switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return true;
    default:
        return false;
    }
}

class tls_stream final : public filter<tls_stream> {
public:
    tls_stream(stream lower, owned_connection connection, const stream_options& options)
        : filter(std::move(lower)), ssl_(std::move(connection)), fingerprint_(options.fingerprint),
          key_(options.key), linger_s_(options.linger_s),
          marker_possible_(options.marker && SSL_is_server(ssl_.get()) == 1) {
        auto* bio = openssl::require(BIO_new(bio_method()), "start TLS");
        BIO_set_data(bio, this);
        SSL_set_bio(ssl_.get(), bio, bio);
        SSL_set_msg_callback(ssl_.get(), on_message);
        SSL_set_msg_callback_arg(ssl_.get(), this);
        if (options.marker && !marker_possible_) {
            output().append({&frp_marker, 1});
        }
    }

    status handshake() {
        if (failed()) {
            return CULVERT_FAILED;
        }
        const int result = SSL_do_handshake(ssl_.get());
        if (result != 1) {
            const auto outcome = outcome_of(result);
            return outcome == CULVERT_END ? fail("the peer closed the connection") : outcome;
        }
        if (!fingerprint_.empty() &&
            fingerprint_ != fingerprint_of(SSL_get0_peer_certificate(ssl_.get()))) {
            refused_ = true;
            return fail(wrong_fingerprint(key_));
        }
        return flush() == CULVERT_FAILED ? CULVERT_FAILED : 1;
    }

    status read(std::span<char> into) {
        std::size_t filled = 0;
        status outcome = CULVERT_FAILED;
        while (filled < into.size() && !failed()) {
            // Asking OpenSSL for what it cannot have costs as much as a small record does.
            if (SSL_pending(ssl_.get()) == 0 && !peer_ended() && fill_input() == CULVERT_AGAIN) {
                outcome = CULVERT_AGAIN;
                break;
            }
            std::size_t count = 0;
            if (SSL_read_ex(ssl_.get(), &into[filled], into.size() - filled, &count) != 1) {
                outcome = outcome_of(0);
                break;
            }
            filled += count;
        }
        return filled > 0 ? status_of(filled) : outcome;
    }

    bool encode(std::string_view plain) {
        std::ignore =
            output().prepare(plain.size() + (((plain.size() / record_size) + 1) * record_overhead));
        std::size_t written = 0;
        if (SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written) != 1) {
            fail("TLS: " + openssl::take_error());
        }
        return !failed();
    }

    void encode_end() {
        if (!failed() && SSL_shutdown(ssl_.get()) < 0) {
            ERR_clear_error();
        }
    }

    void close(culvert_ending ending) {
        if (failed() && SSL_is_init_finished(ssl_.get()) == 0) {
            lower().finish(); // A reset could overtake the alert that tells the peer why.
            ending = CULVERT_RESET;
        }
        if (ending == CULVERT_FINISH && linger_s_ > 0) {
            lingering_.emplace(bind<&tls_stream::give_up>(this));
            lingering_->start(std::chrono::seconds(linger_s_));
        }
        filter::close(ending);
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const {
        switch (which) {
        case CULVERT_FACT_ALPN:
            return answer(into, alpn());
        case CULVERT_FACT_PEER_CERTIFICATE:
            return answer(into, peer_certificate());
        case CULVERT_FACT_CHANNEL_BINDING:
            return answer(into, channel_binding());
        case CULVERT_FACT_PEER_TRUSTED:
            return peer_is_trusted() ? answer_with(into, true) : 0;
        case CULVERT_FACT_REFUSED:
            return refused_ ? answer_with(into, true) : 0;
        default:
            return filter::fact(which, into);
        }
    }

private:
    static const BIO_METHOD* bio_method() {
        static const auto method = [] {
            openssl::owned<BIO_METHOD, BIO_meth_free> made(
                openssl::require(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream"), "start TLS"));
            BIO_meth_set_read_ex(
                made.get(), [](BIO* bio, char* into, std::size_t capacity, std::size_t* count) {
                    auto& self = *static_cast<tls_stream*>(BIO_get_data(bio));
                    *count = self.take_input({into, capacity});
                    BIO_set_retry_read(bio); // `lower_status_` tells whether that is true.
                    return *count > 0 ? 1 : 0;
                });
            BIO_meth_set_write_ex(
                made.get(), [](BIO* bio, const char* data, std::size_t size, std::size_t* count) {
                    static_cast<tls_stream*>(BIO_get_data(bio))->output().append({data, size});
                    *count = size;
                    return 1;
                });
            BIO_meth_set_ctrl(made.get(), [](BIO*, int command, long, void*) {
                return command == BIO_CTRL_FLUSH ? 1L : 0L;
            });
            return made;
        }();
        return method.get();
    }

    static void on_message(int is_ours, int /*version*/, int type, const void* body,
                           std::size_t size, SSL* /*connection*/, void* context) {
        if (is_ours == 0 && type == SSL3_RT_HANDSHAKE && size > 0 &&
            *static_cast<const unsigned char*>(body) == SSL3_MT_KEY_UPDATE) {
            static_cast<tls_stream*>(context)->count_key_update();
        }
    }

    void count_key_update() {
        if (const auto now = clock::now(); now - counting_since_ > std::chrono::seconds(1)) {
            counting_since_ = now;
            key_updates_ = 0;
        }
        if (++key_updates_ > most_key_updates_per_second) {
            fail("TLS: the peer changes its keys too often");
        }
    }

    void give_up() { filter::close(CULVERT_RESET); }

    /// Positive if there is input.
    status fill_input() {
        while (input_.empty()) {
            lower_status_ = lower().read(input_.prepare(read_size));
            input_.commit(count_of(lower_status_));
            if (lower_status_ <= 0) {
                return lower_status_;
            }
            if (std::exchange(marker_possible_, false) && input_.bytes().front() == frp_marker) {
                input_.consume(1);
            }
        }
        return 1;
    }

    std::size_t take_input(std::span<char> into) {
        if (failed()) {
            lower_status_ = CULVERT_FAILED;
            return 0;
        }
        fill_input();
        const auto count = input_.bytes().copy(into.data(), into.size());
        input_.consume(count);
        return count;
    }

    [[nodiscard]] bool peer_ended() const {
        return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
    }

    /// What a call that made no progress means. Sends whatever it left to send, such as an alert.
    status outcome_of(int result) {
        const int error = SSL_get_error(ssl_.get(), result);
        flush();
        if (error == SSL_ERROR_ZERO_RETURN) {
            return CULVERT_END;
        }
        if (error != SSL_ERROR_WANT_READ) {
            return fail(describe_error());
        }
        if (lower_status_ == CULVERT_END) {
            // Without TLS's own end, nothing shows that the peer sent all that it meant to.
            return fail("the peer closed the connection without ending TLS");
        }
        return lower_status_;
    }

    std::string describe_error() {
        const int reason = ERR_GET_REASON(ERR_peek_error());
        refused_ = is_about_a_certificate(reason);
        auto described = "TLS: " + openssl::take_error();
        if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
            described += std::string(": ") +
                         X509_verify_cert_error_string(SSL_get_verify_result(ssl_.get()));
        }
        if (reason == SSL_R_WRONG_VERSION_NUMBER) {
            described += ": the peer does not speak TLS, which " + std::string(key_) + " demands";
        }
        return described;
    }

    [[nodiscard]] std::string_view alpn() const {
        const unsigned char* name = nullptr;
        unsigned size = 0;
        SSL_get0_alpn_selected(ssl_.get(), &name, &size);
        return {reinterpret_cast<const char*>(name), size};
    }

    [[nodiscard]] std::string peer_certificate() const {
        const auto* certificate = SSL_get0_peer_certificate(ssl_.get());
        if (certificate == nullptr) {
            return {};
        }
        std::string der(count_of(i2d_X509(certificate, nullptr)), '\0');
        auto* out = openssl::writable(der);
        i2d_X509(certificate, &out);
        return der;
    }

    /// Only in TLS 1.3 is it always unique to the connection.
    [[nodiscard]] std::string channel_binding() const {
        std::string binding(binding_size, '\0');
        const bool made = SSL_version(ssl_.get()) == TLS1_3_VERSION &&
                          SSL_export_keying_material(ssl_.get(), openssl::writable(binding),
                                                     binding.size(), binding_label.data(),
                                                     binding_label.size(), nullptr, 0, 0) == 1;
        return made ? binding : std::string();
    }

    /// A check that was set up has passed, or else the handshake would have failed.
    [[nodiscard]] bool peer_is_trusted() const {
        if (failed() || SSL_is_init_finished(ssl_.get()) == 0) {
            return false;
        }
        return SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE || !fingerprint_.empty() ||
               (SSL_is_server(ssl_.get()) == 0 &&
                system_trusts_server(SSL_get_peer_cert_chain(ssl_.get()),
                                     SSL_get0_param(ssl_.get())));
    }

    owned_connection ssl_;
    std::string fingerprint_;
    const char* key_;
    buffer input_;
    status lower_status_ = CULVERT_AGAIN;
    std::optional<timer> lingering_;
    clock::time_point counting_since_;
    int key_updates_ = 0;
    std::uint32_t linger_s_;
    bool marker_possible_;
    bool refused_ = false;
};

} // namespace

stream accept(SSL_CTX* context, stream lower, const stream_options& options) {
    owned_connection connection(openssl::require(SSL_new(context), "start TLS"));
    SSL_set_accept_state(connection.get());
    return stream(new tls_stream(std::move(lower), std::move(connection), options));
}

stream connect(SSL_CTX* context, stream lower, const stream_options& options) {
    owned_connection connection(openssl::require(SSL_new(context), "start TLS"));
    SSL_set_connect_state(connection.get());
    if (!options.server_name.empty()) {
        openssl::require(SSL_set_tlsext_host_name(connection.get(), options.server_name.c_str()),
                         std::string(options.key) + ".serverName");
    }
    return stream(new tls_stream(std::move(lower), std::move(connection), options));
}

} // namespace culvert::tls
