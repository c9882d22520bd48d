#include "backend.hpp"

#include "console.hpp"
#include "pattern.hpp"

#include <sys/epoll.h>

#include <vector>

namespace culvert::load {

class backend::connection final : public watcher {
public:
    connection(backend& owner, int fd) : owner_(owner), socket_(owner.loop_, fd, *this) {
        socket_.wait_for(owner.kind_ == service::source ? EPOLLOUT : EPOLLIN);
    }

private:
    void on_ready(std::uint32_t) override {
        if (!serve()) {
            owner_.connections_.erase(this);
        }
    }

    /// Returns whether the connection is still open.
    bool serve() try {
        if (owner_.kind_ == service::source) {
            advance(socket_.send(pattern_at(position_)));
            return true;
        }
        if (!unsent_.empty()) {
            echo(unsent_);
            return true;
        }
        const std::optional<bytes> data = socket_.receive();
        if (!data) {
            return false;
        }
        if (owner_.kind_ == service::echo) {
            echo(*data);
        } else {
            check_ends(*data, position_);
        }
        advance(data->size());
        return true;
    } catch (const connection_lost&) {
        return false;
    }

    void echo(bytes data) {
        const bytes rest = data.subspan(socket_.send(data));
        unsent_ = std::vector(rest.begin(), rest.end());
        socket_.wait_for(unsent_.empty() ? EPOLLIN : EPOLLOUT);
    }

    void advance(std::size_t size) {
        position_ += size;
        owner_.bytes_moved_ += size;
    }

    backend& owner_;
    tcp_socket socket_;
    std::uint64_t position_ = 0;
    std::vector<std::byte> unsent_;
};

backend::backend(event_loop& loop, service kind, std::uint16_t port)
    : loop_(loop), kind_(kind), listener_(loop, listen_on(port), *this) {
    listener_.wait_for(EPOLLIN);
    announce("ready");
}

backend::~backend() = default;

// A backend starts no work of its own.
void backend::finish() {
    announce("finished");
}

void backend::on_ready(std::uint32_t) {
    while (const std::optional<int> fd = listener_.accept()) {
        auto accepted = std::make_unique<connection>(*this, *fd);
        const connection* key = accepted.get();
        connections_.emplace(key, std::move(accepted));
    }
}

} // namespace culvert::load
