#include "io/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace culvert::io {
namespace {

namespace asio = boost::asio;
using error_code = boost::system::error_code;

/// Turns in a row before timers and posted jobs get theirs.
constexpr int longest_run = 16;

constexpr std::size_t blocking_threads = 4;

thread_local loop* current_loop = nullptr;

} // namespace

struct loop::waiting : pinned {
    explicit waiting(int poller_number) : sockets(context, poller_number) {}
    ~waiting() { sockets.release(); }

    asio::io_context context{1};
    asio::posix::stream_descriptor sockets;
    asio::steady_timer alarm{context};
};

loop::loop() : waiting_(std::make_unique<waiting>(sockets_.number())) {
    await_sockets();
}

loop::~loop() = default;

loop& loop::current() noexcept {
    return *current_loop;
}

bool loop::is_current() const noexcept {
    return current_loop == this;
}

void loop::make_current() noexcept {
    current_loop = this;
}

asio::io_context& loop::context() noexcept {
    return waiting_->context;
}

void loop::run() {
    make_current();
    context().run();
    context().restart();
}

void loop::stop() {
    post([this] { context().stop(); });
}

void loop::post(job work) {
    asio::post(context(), std::move(work));
}

void loop::offload(job work, job done) {
    static asio::thread_pool blocking(blocking_threads);
    ++offloaded_;
    asio::post(blocking, [this, work = std::move(work), done = std::move(done)]() mutable {
        work();
        post([this, done = std::move(done)] {
            --offloaded_;
            done();
        });
    });
}

bool loop::wind_down() {
    make_current();
    tasks_.cancel();
    sockets_.fail_all();
    context().restart();
    return context().poll() > 0;
}

void loop::ensure_turn() {
    if (!std::exchange(turn_coming_, true)) {
        asio::post(context(), [this] { take_turns(); });
    }
}

void loop::wake_by(clock::time_point due) {
    if (alarm_ && *alarm_ <= due) {
        return;
    }
    alarm_ = due;
    waiting_->alarm.expires_at(due);
    waiting_->alarm.async_wait([this](const error_code& cancelled) {
        if (cancelled) {
            return;
        }
        timers_.run_expired();
        alarm_.reset();
        if (const auto next = timers_.earliest()) {
            wake_by(*next);
        }
    });
}

void loop::await_sockets() {
    if (std::exchange(awaiting_sockets_, true)) {
        return;
    }
    waiting_->sockets.async_wait(asio::posix::descriptor_base::wait_read,
                                 [this](const error_code&) {
                                     awaiting_sockets_ = false;
                                     if (!std::exchange(turn_coming_, true)) {
                                         take_turns();
                                     }
                                 });
}

void loop::take_turns() {
    bool more = true;
    for (int turn = 0; more && turn < longest_run; ++turn) {
        more = sockets_.dispatch();
        timers_.run_deferred();
        more = more || timers_.has_deferred();
    }
    turn_coming_ = false;
    if (more) {
        ensure_turn();
    } else {
        await_sockets();
    }
}

} // namespace culvert::io
