#include "web_backend.hpp"

#include "console.hpp"
#include "web_message.hpp"

#include <sys/epoll.h>

#include <charconv>
#include <unordered_map>

namespace culvert::load {
namespace {

class web_backend final : public role, private watcher {
public:
    web_backend(event_loop& loop, std::uint16_t port)
        : loop_(loop), listener_(loop, listen_on(port), *this) {
        listener_.wait_for(EPOLLIN);
        announce("ready");
    }

    std::uint64_t work() const override { return answered_; }
    void finish() override { announce("finished"); }

private:
    class connection final : public watcher {
    public:
        connection(web_backend& owner, int fd) : owner_(owner), socket_(owner.loop_, fd, *this) {
            socket_.wait_for(EPOLLIN);
        }

    private:
        void on_ready(std::uint32_t) override {
            if (!serve()) {
                owner_.connections_.erase(this);
            }
        }

        /// Returns whether the connection is still open.
        bool serve() try {
            if (!response_.under_way()) {
                const std::optional<bytes> data = socket_.receive();
                const auto on_head = [&](std::string_view head) { return read_head(head); };
                if (!data || !request_.take(*data, blank_line, on_head)) {
                    return data.has_value();
                }
                response_.rewind();
                ++owner_.answered_;
            }
            response_.send_more(socket_);
            socket_.wait_for(response_.under_way() ? EPOLLOUT : EPOLLIN);
            return true;
        } catch (const connection_lost&) {
            return false;
        }

        /// Prepares the response, and returns the size of the request's body.
        std::size_t read_head(std::string_view head) {
            constexpr std::string_view get = "GET /";
            const bool is_put = head.starts_with("PUT /");
            std::size_t size = 0;
            if (!(is_put || head.starts_with(get)) ||
                std::from_chars(&head[get.size()], head.end(), size).ec != std::errc()) {
                throw std::runtime_error("an unexpected request: " + std::string(head));
            }
            if (const std::size_t wanted = is_put ? 0 : size; response_size_ != wanted) {
                response_size_ = wanted;
                response_ = {"HTTP/1.1 200 OK\r\nServer: culvert-load\r\n"
                             "Date: Thu, 01 Jan 2026 00:00:00 GMT\r\n"
                             "Content-Type: application/octet-stream\r\nContent-Length: " +
                                 std::to_string(wanted) + "\r\n\r\n",
                             wanted};
            }
            return is_put ? size : 0;
        }

        web_backend& owner_;
        tcp_socket socket_;
        incoming_message request_;
        outgoing_message response_;
        std::optional<std::size_t> response_size_;
    };

    void on_ready(std::uint32_t) override {
        if (const std::optional<int> fd = listener_.accept()) {
            auto accepted = std::make_unique<connection>(*this, *fd);
            const connection* key = accepted.get();
            connections_.emplace(key, std::move(accepted));
        }
    }

    event_loop& loop_;
    tcp_socket listener_;
    std::unordered_map<const connection*, std::unique_ptr<connection>> connections_;
    std::uint64_t answered_ = 0;
};

} // namespace

std::unique_ptr<role> make_web_backend(event_loop& loop, std::uint16_t port) {
    return std::make_unique<web_backend>(loop, port);
}

} // namespace culvert::load
