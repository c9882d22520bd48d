#include "io/signals.hpp"

#include "io/loop.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace culvert::io {
namespace {

class catcher : pinned {
public:
    catcher(const sigset_t& caught, std::function<void(int)> on_signal)
        : signals_(::signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC)),
          on_signal_(std::move(on_signal)) {
        if (!signals_ ||
            !loop::current().sockets().add(signals_.get(), bind<&catcher::on_events>(this))) {
            throw failure("catch signals: " + error_text());
        }
        ::pthread_sigmask(SIG_BLOCK, &caught, nullptr);
    }
    ~catcher() { loop::current().sockets().forget(signals_.get()); }

private:
    void on_events(std::uint32_t /*events*/) {
        for (signalfd_siginfo arrived{}; ::read(signals_.get(), &arrived, sizeof arrived) > 0;) {
            on_signal_(static_cast<int>(arrived.ssi_signo));
        }
    }

    descriptor signals_;
    std::function<void(int)> on_signal_;
};

} // namespace

handle catch_signals(std::initializer_list<int> numbers, std::function<void(int)> on_signal) {
    sigset_t caught{};
    sigemptyset(&caught);
    for (const int number : numbers) {
        sigaddset(&caught, number);
    }
    return box<catcher>(caught, std::move(on_signal));
}

} // namespace culvert::io
