// Asking a proxy for a connection, with no I/O: by HTTP's CONNECT, or by SOCKS5 (RFC 1928, 1929).
#pragma once

#include <culvert/proxy_url.hpp>

namespace culvert::dial_proxy {

class dialogue {
public:
    /// The proxy is left to look `host` up. Throws `failure`.
    dialogue(const proxy_url& proxy, const std::string& host, std::uint16_t port);

    /// What is to be sent next. The caller removes what it has sent.
    [[nodiscard]] std::string& outgoing() noexcept { return outgoing_; }

    /// Takes the proxy's bytes. Throws `failure` if it says no, or makes no sense.
    void hear(std::string_view bytes);

    [[nodiscard]] bool is_over() const noexcept { return awaited_ == answer::none; }

    /// Once it is over: bytes that are the server's already.
    [[nodiscard]] const std::string& surplus() const noexcept { return heard_; }

private:
    enum class answer : std::uint8_t { http_head, socks_method, socks_login, socks_reply, none };

    /// Each returns the size of the answer that it has taken, or 0 if that is not whole yet.
    std::size_t take_answer(std::size_t searched);
    std::size_t take_head(std::size_t searched);
    std::size_t take_method();
    std::size_t take_login();
    std::size_t take_reply();

    answer awaited_;
    std::string outgoing_;
    std::string heard_;
    std::string socks_login_; ///< Empty without credentials.
    std::string socks_request_;
};

} // namespace culvert::dial_proxy
