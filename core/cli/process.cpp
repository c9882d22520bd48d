#include "cli/process.hpp"

#include "client/client.hpp"
#include "io/log.hpp"
#include "io/signals.hpp"
#include "io/socket.hpp"
#include "server/server.hpp"

#include <csignal>

namespace culvert::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto drain_poll_interval = 10ms;
constexpr auto blocking_call_patience = 1s;

class process : pinned {
public:
    process(culvert_side side, std::shared_ptr<const config::configuration> config)
        : drain_timeout_(config->root()["drainTimeout"].integer()),
          loops_(config->root()["threads"].integer<std::size_t>()),
          signals_(io::catch_signals({SIGTERM, SIGINT, SIGUSR1},
                                     [this](int number) { on_signal(number); })) {
        auto tools = std::make_shared<session::setup>(side, std::move(config));
        if (side == CULVERT_SERVER) {
            end_ = std::make_unique<server::server>(std::move(tools), loops_);
        } else {
            end_ = std::make_unique<client::client>(
                std::move(tools), loops_, [this](std::string_view reason) { give_up(reason); });
        }
    }

    int run() {
        loops_.first().run();
        if (!draining_) {
            end_->drain();
        }
        if (!loops_.stop(blocking_call_patience)) {
            // Nothing can interrupt a DNS lookup, and nobody waits for its answer.
            std::fflush(nullptr);
            std::_Exit(status_);
        }
        return status_;
    }

private:
    void on_signal(int number) {
        if (number == SIGUSR1) {
            end_->report_traffic();
        } else if (std::exchange(draining_, true)) {
            loops_.first().stop();
        } else {
            loops_.first().tasks().spawn(drain());
        }
    }

    io::task<> drain() {
        log::info("shutting down: no new users, and up to {} s for connections to finish",
                  std::max(drain_timeout_, 0s).count());
        end_->drain();
        const auto deadline = io::clock::now() + drain_timeout_;
        do {
            co_await io::sleep(drain_poll_interval);
        } while (io::socket::count() > 0 && io::clock::now() < deadline);
        if (io::socket::count() > 0) {
            log::warn("cutting the connections that are still open");
        }
        loops_.first().stop();
    }

    void give_up(std::string_view reason) {
        log::print_plain(reason);
        status_ = 1;
        loops_.first().stop();
    }

    std::chrono::seconds drain_timeout_;
    io::loop_pool loops_;
    handle signals_;
    std::unique_ptr<session::end> end_;
    bool draining_ = false;
    int status_ = 0;
};

} // namespace

int run_end(culvert_side side, std::shared_ptr<const config::configuration> config) {
    const auto logging = config->root()["log"];
    log::configure({.to = logging["to"].text(),
                    .level = logging["level"].text(),
                    .max_days = logging["maxDays"].integer<std::uint16_t>(),
                    .colour = !logging["disablePrintColor"].boolean()});
    std::signal(SIGPIPE, SIG_IGN); // splice has no flag to keep it back.
    io::raise_descriptor_limit();
    return process(side, std::move(config)).run();
}

} // namespace culvert::cli
