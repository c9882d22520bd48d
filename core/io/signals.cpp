#include "io/signals.hpp"

#include "io/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

namespace culvert::io {
namespace {

struct catcher {
    explicit catcher(std::function<void(int)> handler) : on_signal(std::move(handler)) {}

    boost::asio::signal_set signals{loop::current().context()};
    std::function<void(int)> on_signal;
};

void await_signal(const std::shared_ptr<catcher>& state) {
    state->signals.async_wait([weak = std::weak_ptr(state)](const auto& cancelled, int number) {
        if (const auto alive = weak.lock(); alive && !cancelled) {
            await_signal(alive);
            alive->on_signal(number);
        }
    });
}

} // namespace

handle catch_signals(std::initializer_list<int> numbers, std::function<void(int)> on_signal) {
    auto state = std::make_shared<catcher>(std::move(on_signal));
    for (const int number : numbers) {
        state->signals.add(number);
    }
    await_signal(state);
    return box<std::shared_ptr<catcher>>(std::move(state));
}

} // namespace culvert::io
