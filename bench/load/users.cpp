#include "users.hpp"

#include "pattern.hpp"
#include "socket.hpp"

#include <sys/epoll.h>

#include <utility>

namespace culvert::load {
namespace {

class user : public watcher {
protected:
    explicit user(crowd& group) : group_(group) { connect(); }

    virtual void step(std::uint32_t events) = 0;

    void connect() {
        // Closing first keeps the number of open connections at what was asked for.
        socket_.reset();
        socket_.emplace(group_.loop(), connect_to(group_.settings().port), *this);
    }

    bytes receive() {
        if (const std::optional<bytes> data = socket_->receive()) {
            return *data;
        }
        throw connection_lost("a connection was closed before its data was complete");
    }

    void count(std::uint64_t work) {
        group_.add_work(work);
        if (work > 0 && !std::exchange(got_through_, true)) {
            group_.user_got_through();
        }
    }

    /// Stops working, but holds the connection and still notices its loss.
    void rest() {
        resting_ = true;
        socket_->wait_for(EPOLLRDHUP);
        group_.user_done();
    }

    crowd& group_;
    std::optional<tcp_socket> socket_;

private:
    void on_ready(std::uint32_t events) final {
        if (resting_) {
            throw connection_lost("a connection was closed while it was held");
        }
        step(events);
    }

    bool got_through_ = false;
    bool resting_ = false;
};

class uploader final : public user {
public:
    explicit uploader(crowd& group) : user(group) {
        socket_->disable_nagle();
        socket_->wait_for(EPOLLOUT);
    }

private:
    void step(std::uint32_t) override {
        const std::size_t sent = socket_->send(pattern_at(position_));
        position_ += sent;
        count(sent);
        if (group_.finishing()) {
            rest();
        }
    }

    std::uint64_t position_ = 0;
};

enum class after_reading { read_on, stall };

class downloader final : public user {
public:
    downloader(crowd& group, after_reading next) : user(group), next_(next) {
        socket_->wait_for(EPOLLIN);
    }

private:
    void step(std::uint32_t) override {
        const bytes data = receive();
        if (data.empty()) {
            return;
        }
        check_ends(data, position_);
        position_ += data.size();
        count(data.size());
        if (next_ == after_reading::stall || group_.finishing()) {
            rest();
        }
    }

    after_reading next_;
    std::uint64_t position_ = 0;
};

enum class after_echo { repeat, reconnect, idle };

class caller final : public user {
public:
    // Each caller starts at its own place in the pattern, so that another's echo is wrong.
    caller(crowd& group, after_echo next)
        : user(group), next_(next), sent_(group.size()), received_(sent_) {
        if (next == after_echo::repeat) {
            socket_->disable_nagle();
        }
        start_message();
    }

private:
    void step(std::uint32_t events) override {
        if (sent_ < message_end_) {
            send_more();
        }
        if (events != EPOLLOUT) {
            receive_more();
        }
    }

    void start_message() {
        message_end_ = sent_ + group_.settings().message_size;
        send_more();
    }

    void send_more() {
        sent_ += socket_->send(pattern_at(sent_, message_end_ - sent_));
        socket_->wait_for(sent_ < message_end_ ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }

    void receive_more() {
        const bytes data = receive();
        check_all(data, received_);
        received_ += data.size();
        if (received_ > sent_) {
            throw std::runtime_error("more bytes came back than were sent");
        }
        if (received_ == message_end_) {
            complete_message();
        }
    }

    void complete_message() {
        count(1);
        if (next_ == after_echo::idle || group_.finishing()) {
            rest();
            return;
        }
        if (next_ == after_echo::reconnect) {
            connect();
        }
        start_message();
    }

    after_echo next_;
    std::uint64_t sent_;
    std::uint64_t received_;
    std::uint64_t message_end_ = 0;
};

} // namespace

std::unique_ptr<watcher> make_uploader(crowd& group) {
    return std::make_unique<uploader>(group);
}

std::unique_ptr<watcher> make_downloader(crowd& group) {
    return std::make_unique<downloader>(group, after_reading::read_on);
}

std::unique_ptr<watcher> make_stalled_downloader(crowd& group) {
    return std::make_unique<downloader>(group, after_reading::stall);
}

std::unique_ptr<watcher> make_repeating_caller(crowd& group) {
    return std::make_unique<caller>(group, after_echo::repeat);
}

std::unique_ptr<watcher> make_reconnecting_caller(crowd& group) {
    return std::make_unique<caller>(group, after_echo::reconnect);
}

std::unique_ptr<watcher> make_idle_caller(crowd& group) {
    return std::make_unique<caller>(group, after_echo::idle);
}

} // namespace culvert::load
