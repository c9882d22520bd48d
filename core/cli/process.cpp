#include "cli/process.hpp"

#include "admin/reloader.hpp"
#include "client/client.hpp"
#include "io/datagram_socket.hpp"
#include "io/log.hpp"
#include "io/shutdown.hpp"
#include "io/signals.hpp"
#include "io/socket.hpp"
#include "server/server.hpp"

#include <csignal>

namespace culvert::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto drain_poll_interval = 10ms;
constexpr auto blocking_call_patience = 1s;

bool has_connections() noexcept {
    return io::socket::count() + io::datagram_socket::connections() > 0;
}

class process : pinned {
public:
    process(const config::load_options& source, std::shared_ptr<const config::configuration> config)
        : loops_(config->root()["threads"].integer<std::size_t>()),
          signals_(io::catch_signals({SIGTERM, SIGINT, SIGHUP, SIGUSR1},
                                     [this](int number) { on_signal(number); })),
          running_(source, std::move(config), loops_,
                   {.make_end = [this, side = source.side](
                                    auto tools) { return make_end(side, std::move(tools)); },
                    .on_stop = [this] { begin_draining(); }}) {}

    int run() {
        loops_.first().run();
        if (!std::exchange(draining_, true)) {
            running_.drain();
        }
        if (!loops_.stop(blocking_call_patience)) {
            // Nothing can interrupt a DNS lookup, and nobody waits for its answer.
            std::ignore = std::fflush(nullptr);
            std::_Exit(status_);
        }
        return status_;
    }

private:
    std::unique_ptr<session::end> make_end(culvert_side side,
                                           std::shared_ptr<const session::setup> tools) {
        if (side == CULVERT_SERVER) {
            return std::make_unique<server::server>(tools, loops_);
        }
        return std::make_unique<client::client>(
            std::move(tools), loops_, [this](std::string_view reason) { give_up(reason); });
    }

    void on_signal(int number) {
        if (number == SIGUSR1) {
            running_.report_traffic();
        } else if (number == SIGHUP) {
            running_.reload_soon();
        } else if (draining_) {
            loops_.first().stop();
        } else {
            begin_draining();
        }
    }

    void begin_draining() {
        if (!std::exchange(draining_, true)) {
            loops_.first().tasks().spawn(drain());
        }
    }

    io::task<> drain() {
        const auto timeout = std::max(
            std::chrono::seconds(running_.setup()->config()["drainTimeout"].integer()), 0s);
        log::info("shutting down: no new users, and up to {} s for connections to finish",
                  timeout.count());
        running_.drain();
        io::announce_shutdown();
        const auto deadline = io::clock::now() + timeout;
        do {
            co_await io::sleep(drain_poll_interval);
        } while (has_connections() && io::clock::now() < deadline);
        if (has_connections()) {
            log::warn("cutting the connections that are still open");
        }
        loops_.first().stop();
    }

    void give_up(std::string_view reason) {
        log::print_plain(reason);
        status_ = 1;
        loops_.first().stop();
    }

    io::loop_pool loops_;
    handle signals_;
    bool draining_ = false;
    int status_ = 0;
    admin::reloader running_;
};

} // namespace

int run_end(const config::load_options& source,
            std::shared_ptr<const config::configuration> config) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN); // splice has no flag to keep it back.
    io::fix_allocator_thresholds();
    io::raise_descriptor_limit();
    process whole(source, std::move(config));
    return whole.run();
}

} // namespace culvert::cli
