#include "web_users.hpp"

#include "web_message.hpp"

#include <sys/epoll.h>

namespace culvert::load {
namespace {

using namespace std::string_literals;

/// A request, and what must come back: an HTTP response, or else the request itself.
struct exchange {
    outgoing_message request;
    std::size_t reply_body_size;
    bool is_echo = false;
};

/// What a user does over and over, and how much work that is.
struct routine {
    std::vector<exchange> exchanges;
    bool reconnects = false;
    std::uint64_t work = 1;
};

class web_user final : public watcher {
public:
    web_user(crowd& group, routine steps) : group_(group), routine_(std::move(steps)) {
        open_connection();
        start_exchange();
    }

private:
    exchange& current() { return routine_.exchanges[step_]; }

    void open_connection() {
        socket_.reset();
        socket_.emplace(group_.loop(), connect_to(group_.settings().port), *this);
        if (!routine_.reconnects) {
            socket_->disable_nagle();
        }
    }

    void start_exchange() {
        current().request.rewind();
        send_more();
    }

    void send_more() {
        current().request.send_more(*socket_);
        socket_->wait_for(current().request.under_way() ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }

    void on_ready(std::uint32_t events) override {
        if (current().request.under_way()) {
            send_more();
        }
        if (events == EPOLLOUT) {
            return;
        }
        const std::optional<bytes> data = socket_->receive();
        if (!data) {
            throw connection_lost("a connection was closed before its reply was complete");
        }
        const auto head_end = current().is_echo ? current().request.head() : blank_line;
        if (reply_.take(*data, head_end, [&](std::string_view head) { return read_head(head); })) {
            complete_exchange();
        }
    }

    std::size_t read_head(std::string_view head) {
        if (current().is_echo ? head != current().request.head()
                              : !head.starts_with("HTTP/1.1 200 ")) {
            throw std::runtime_error("the reply is " +
                                     std::string(head.substr(0, head.find('\r'))));
        }
        return current().reply_body_size;
    }

    void complete_exchange() {
        if (++step_ == routine_.exchanges.size()) {
            step_ = 0;
            group_.add_work(routine_.work);
            if (!std::exchange(got_through_, true)) {
                group_.user_got_through();
            }
            if (group_.finishing()) {
                socket_.reset();
                group_.user_done();
                return;
            }
            if (routine_.reconnects) {
                open_connection();
            }
        }
        start_exchange();
    }

    crowd& group_;
    routine routine_;
    std::size_t step_ = 0;
    std::optional<tcp_socket> socket_;
    incoming_message reply_;
    bool got_through_ = false;
};

/// For the user who joins next.
std::string host_for(const crowd& group) {
    const std::size_t index = group.size() * group.settings().hosts / group.settings().users;
    return "site" + std::to_string(index) + ".bench.test";
}

std::string request_head(const crowd& group, const std::string& method, const std::string& more) {
    return method + " /" + std::to_string(group.settings().message_size) +
           " HTTP/1.1\r\nHost: " + host_for(group) +
           "\r\nUser-Agent: culvert-load\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n" + more +
           "\r\n";
}

exchange get_page(const crowd& group) {
    return {{request_head(group, "GET", ""), 0}, group.settings().message_size};
}

exchange echo_message(const crowd& group, std::string head) {
    const std::size_t size = group.settings().message_size;
    return {{std::move(head), size}, size, true};
}

/// `content` behind its 16-bit length.
std::string sized(const std::string& content) {
    return std::string{static_cast<char>(content.size() >> 8), static_cast<char>(content.size())} +
           content;
}

/// Padded to the size of curl's.
std::string tls_hello(const std::string& host) {
    const std::string extensions =
        "\0\0"s + sized(sized("\0"s + sized(host))) + "\0\x15"s + sized(std::string(440, '\0'));
    const std::string body = "\x03\x03" + std::string(32, 'r') + "\0"s + sized("\xc0\x2f") +
                             "\x01\0"s + sized(extensions);
    return "\x16\x03\x01" + sized("\x01\0"s + sized(body));
}

std::unique_ptr<watcher> make_web_user(crowd& group, routine steps) {
    return std::make_unique<web_user>(group, std::move(steps));
}

} // namespace

std::unique_ptr<watcher> make_page_reader(crowd& group) {
    return make_web_user(group, {.exchanges = {get_page(group)}});
}

std::unique_ptr<watcher> make_reconnecting_page_reader(crowd& group) {
    return make_web_user(group, {.exchanges = {get_page(group)}, .reconnects = true});
}

std::unique_ptr<watcher> make_body_downloader(crowd& group) {
    return make_web_user(group,
                         {.exchanges = {get_page(group)}, .work = group.settings().message_size});
}

std::unique_ptr<watcher> make_body_uploader(crowd& group) {
    const std::size_t size = group.settings().message_size;
    const std::string length = "Content-Length: " + std::to_string(size) + "\r\n";
    const exchange put{{request_head(group, "PUT", length), size}, 0};
    return make_web_user(group, {.exchanges = {put}, .work = size});
}

std::unique_ptr<watcher> make_hello_caller(crowd& group) {
    const exchange hello = echo_message(group, tls_hello(host_for(group)));
    return make_web_user(group, {.exchanges = {hello}, .reconnects = true});
}

std::unique_ptr<watcher> make_connect_caller(crowd& group) {
    const std::string target = host_for(group) + ":22";
    const exchange ask{{"CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n", 0}, 0};
    return make_web_user(group, {.exchanges = {ask, echo_message(group, "")}, .reconnects = true});
}

} // namespace culvert::load
