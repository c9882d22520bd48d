#include "io/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <sys/eventfd.h>

#include <optional>

namespace culvert::io {
namespace {

namespace asio = boost::asio;

constexpr std::size_t blocking_threads = 4;

thread_local loop* current_loop = nullptr;

} // namespace

struct loop::mailbox {
    asio::io_context jobs{1};
    std::optional<asio::thread_pool> blocking; ///< Started on first need.
};

loop::loop()
    : mailbox_(std::make_unique<mailbox>()), bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!bell_ || !sockets_.add(bell_.get(), bind<&loop::on_bell>(this))) {
        throw failure("start a loop: " + error_text());
    }
}

/// A blocking thread may still be inside `post` after its job has run here.
loop::~loop() {
    mailbox_->blocking.reset();
}

loop& loop::current() noexcept {
    return *current_loop;
}

bool loop::is_current() const noexcept {
    return current_loop == this;
}

void loop::make_current() noexcept {
    current_loop = this;
}

void loop::run() {
    make_current();
    while (!std::exchange(stopping_, false)) {
        turn(true);
    }
}

void loop::stop() {
    post([this] { stopping_ = true; });
}

void loop::post(job work) {
    asio::post(mailbox_->jobs, std::move(work));
    if (!bell_rung_.exchange(true)) {
        ::eventfd_write(bell_.get(), 1); // Each write is an edge, so nobody needs to read it.
    }
}

void loop::offload(job work, job done) {
    auto& blocking =
        mailbox_->blocking ? *mailbox_->blocking : mailbox_->blocking.emplace(blocking_threads);
    ++offloaded_;
    asio::post(blocking, [this, work = std::move(work), done = std::move(done)]() mutable {
        work();
        // `work` comes back too, so that what it owns is destroyed on the loop.
        post([this, finished = std::move(work), done = std::move(done)] {
            --offloaded_;
            done();
        });
    });
}

bool loop::wind_down() {
    make_current();
    tasks_.cancel();
    sockets_.fail_all();
    const bool active = bell_rung_ || timers_.has_deferred();
    turn(false);
    return active || bell_rung_ || timers_.has_deferred();
}

void loop::turn(bool may_wait) {
    sockets_.dispatch(may_wait ? timers_.time_to_next() : std::chrono::milliseconds(0));
    timers_.run_expired();
    timers_.run_deferred();
}

void loop::on_bell(std::uint32_t /*events*/) {
    if (bell_rung_.exchange(false)) {
        // Only what is there now: jobs that keep coming must not starve the sockets.
        auto& jobs = mailbox_->jobs;
        asio::post(jobs, [&jobs] { jobs.stop(); });
        jobs.restart();
        jobs.poll();
    }
}

} // namespace culvert::io
