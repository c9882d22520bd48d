#include "h2_head.hpp"

#include <culvert/openssl.hpp>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>

namespace culvert::http {
namespace {

constexpr std::size_t usual_h2_head = 512;

/// HTTP/2 has no such key, and a backend on HTTP/1 demands one.
std::string new_websocket_key() {
    std::array<unsigned char, 16> nonce{};
    RAND_bytes(nonce.data(), openssl::length(nonce));
    std::array<char, 25> written{};
    EVP_EncodeBlock(openssl::writable(written), nonce.data(), openssl::length(nonce));
    return written.data();
}

} // namespace

void h2_head::add(std::string_view name, std::string_view value) {
    size_ += name.size() + value.size() + h2_field_overhead;
    if (size_ > largest_head) {
        return;
    }
    if (name == ":method") {
        method_ = value;
    } else if (name == ":path") {
        path_ = value;
    } else if (name == ":protocol") {
        protocol_ = value;
    } else if (name == ":authority" ||
               (name == "host" && (authority_.empty() || same_token(value, authority_)))) {
        authority_ = value; // A Host that differs stays a field, and two are refused.
    } else if (name == "content-length") {
        length_ = value;
    } else if (name == "cookie") {
        cookies_.append(cookies_.empty() ? "" : "; ").append(value);
    } else if (!name.starts_with(':')) {
        announces_trailers_ = announces_trailers_ || name == "trailer";
        add_line(name, value);
    }
}

unsigned h2_head::finish(bool has_more) {
    if (size_ > largest_head) {
        return 431;
    }
    if (!cookies_.empty()) {
        add_line("cookie", cookies_);
    }
    std::string_view method = method_;
    std::string_view resource = path_;
    if (!asks_for_tunnel()) {
        add_framing(has_more);
    } else if (protocol_.empty()) {
        resource = authority_;
    } else if (same_token(protocol_, "websocket")) {
        method = "GET";
        add_upgrade();
    } else {
        return 501;
    }
    std::string opening;
    opening.reserve(text_.size() + resource.size() + usual_h2_head);
    opening.append(method).append(" ").append(resource).append(" HTTP/1.1\r\nHost: ");
    text_ = std::move(opening.append(authority_).append("\r\n").append(text_).append("\r\n"));
    return parse_request(text_, request_);
}

/// Small servers know a name only as it is usually written: "Content-Type".
void h2_head::add_line(std::string_view name, std::string_view value) {
    if (text_.empty()) {
        text_.reserve(usual_h2_head);
    }
    bool begins_word = true;
    for (const char letter : name) {
        const bool raised = begins_word && letter >= 'a' && letter <= 'z';
        text_ += raised ? static_cast<char>(letter - 'a' + 'A') : letter;
        begins_word = letter == '-';
    }
    text_.append(": ").append(value).append("\r\n");
}

void h2_head::add_upgrade() {
    add_line("Connection", "Upgrade");
    add_line("Upgrade", "websocket");
    add_line("Sec-WebSocket-Key", new_websocket_key());
}

/// nghttp2 holds the stream to its Content-Length. In HTTP/1 only chunks can have trailers.
void h2_head::add_framing(bool has_more) {
    if (has_more && (length_.empty() || announces_trailers_)) {
        add_line("Transfer-Encoding", "chunked");
    } else if (!length_.empty()) {
        add_line("Content-Length", length_);
    }
}

} // namespace culvert::http
