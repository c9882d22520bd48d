// Asio's blocking calls cannot time out, so each step starts an asynchronous one and runs a private
// loop until that is done or the deadline has come.

#include "call.hpp"

#include <culvert/address.hpp>
#include <culvert/openssl.hpp>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include <future>
#include <thread>

namespace culvert::admin_http {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using answer = http::response<http::string_body>;

constexpr std::size_t answer_limit = 64 << 20;
constexpr const char* too_late = "no answer in time";

std::string base64(std::string_view plain) {
    std::string encoded(((plain.size() + 2) / 3 * 4) + 1, '\0');
    EVP_EncodeBlock(openssl::writable(encoded), openssl::bytes(plain), openssl::length(plain));
    encoded.pop_back();
    return encoded;
}

std::string request_for(const admin_client::options& server, std::string_view method,
                        std::string_view target) {
    auto head = std::string(method) + ' ' + std::string(target) + " HTTP/1.1\r\n";
    head += "Host: " + host_and_port(server.host, server.port) + "\r\n";
    if (!server.user.empty() || !server.password.empty()) {
        head += "Authorization: Basic " + base64(server.user + ':' + server.password) + "\r\n";
    }
    return head + "Content-Length: 0\r\nConnection: close\r\n\r\n";
}

/// Nothing can interrupt a lookup, so it gets a thread that may be left behind.
tcp::resolver::results_type look_up(const admin_client::options& server,
                                    clock::time_point deadline) {
    std::packaged_task lookup([host = server.host, port = std::to_string(server.port)] {
        asio::io_context unused;
        return tcp::resolver(unused).resolve(host, port, tcp::resolver::numeric_service);
    });
    auto found = lookup.get_future();
    std::thread(std::move(lookup)).detach();
    if (found.wait_until(deadline) != std::future_status::ready) {
        throw failure(too_late);
    }
    return found.get();
}

using certificate = openssl::owned<X509, X509_free>;

certificate first_certificate_in(const std::string& file) {
    const openssl::owned<BIO, BIO_free> pem(
        openssl::require(BIO_new_file(file.c_str(), "r"), file));
    return certificate(
        openssl::require(PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), file));
}

class connection {
public:
    connection(const admin_client::options& server, clock::time_point deadline)
        : server_(&server), deadline_(deadline) {
        const auto addresses = look_up(server, deadline);
        complete([&](auto done) { asio::async_connect(socket_, addresses, done); });
    }

    answer ask(const std::string& request) {
        const bool plain = server_->certificate_file.empty() && server_->ca_file.empty();
        return plain ? exchange(socket_, request) : exchange_over_tls(request);
    }

private:
    answer exchange_over_tls(const std::string& request) {
        const bool exact = !server_->certificate_file.empty();
        const auto expected = exact ? first_certificate_in(server_->certificate_file) : nullptr;
        asio::ssl::context context(asio::ssl::context::tls_client);
        SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
        if (!exact) {
            openssl::require(
                SSL_CTX_load_verify_file(context.native_handle(), server_->ca_file.c_str()),
                server_->ca_file);
            context.set_verify_mode(asio::ssl::verify_peer);
            context.set_verify_callback(asio::ssl::host_name_verification(server_->host));
        }
        asio::ssl::stream<tcp::socket&> secure(socket_, context);
        if (!parse_ip(server_->host, 0)) {
            SSL_set_tlsext_host_name(secure.native_handle(), server_->host.c_str());
        }
        complete([&](auto done) { secure.async_handshake(asio::ssl::stream_base::client, done); });

        const auto* shown = SSL_get0_peer_certificate(secure.native_handle());
        if (exact && (shown == nullptr || X509_cmp(shown, expected.get()) != 0)) {
            throw failure("its certificate is not the one in " + server_->certificate_file);
        }
        return exchange(secure, request);
    }

    template <class Stream>
    answer exchange(Stream& peer, const std::string& request) {
        complete([&](auto done) { asio::async_write(peer, asio::buffer(request), done); });
        boost::beast::flat_buffer input(answer_limit);
        http::response_parser<http::string_body> parser;
        parser.body_limit(answer_limit);
        while (!parser.is_done()) {
            complete([&](auto done) { http::async_read_some(peer, input, parser, done); });
        }
        return parser.release();
    }

    /// After a throw the loop never runs again, so what is pending may refer to what is gone.
    template <class Start>
    void complete(Start start) {
        std::optional<boost::system::error_code> outcome;
        start([&](boost::system::error_code code, const auto&... /*results*/) { outcome = code; });
        loop_.restart();
        loop_.run_until(deadline_);
        if (!outcome) {
            throw failure(too_late);
        }
        if (*outcome) {
            throw boost::system::system_error(*outcome);
        }
    }

    const admin_client::options* server_;
    clock::time_point deadline_;
    asio::io_context loop_{1};
    tcp::socket socket_{loop_};
};

} // namespace

std::string call(const admin_client::options& server, std::string_view method,
                 std::string_view target, clock::time_point deadline) {
    const auto context = "admin API at " + host_and_port(server.host, server.port) + ": ";
    answer got;
    try {
        got = connection(server, deadline).ask(request_for(server, method, target));
    } catch (const boost::system::system_error& cause) {
        throw admin_client::error(context + cause.code().message());
    } catch (const std::runtime_error& cause) {
        throw admin_client::error(context + cause.what());
    }
    if (got.result() != http::status::ok) {
        throw admin_client::refusal(got.result_int(), std::move(got.body()));
    }
    return std::move(got.body());
}

} // namespace culvert::admin_http
