#include "client/uplink.hpp"

#include "session/destination.hpp"

namespace culvert::client {
namespace {

constexpr std::chrono::seconds login_patience{10};
constexpr auto not_logged_in = "the client is not logged in";

} // namespace

void uplink::on_login() {
    wake_those_waiting();
    deliver({.type = CULVERT_LOGGED_IN});
}

/// A watcher may add and remove others.
void uplink::deliver(const wire::foreign& message) {
    const auto newest = watchers_added_;
    for (auto next = watchers_.begin(); next != watchers_.end() && next->first <= newest;) {
        const auto [number, watcher] = *next;
        watcher(static_cast<std::uint8_t>(message.type), text(message.body));
        next = watchers_.upper_bound(number);
    }
}

void uplink::close() {
    serving_ = nullptr;
    wake_those_waiting();
}

void uplink::wake_those_waiting() {
    while (!waiting_.empty()) {
        waiting_.front()->fill(true);
    }
}

io::task<> uplink::await_login() {
    io::slot<bool> woken;
    const auto place = waiting_.insert(waiting_.end(), &woken);
    const on_exit leave([&] { waiting_.erase(place); });
    co_await woken.take();
}

io::task<uplink::fresh_stream> uplink::open() {
    if (serving_ && current() == nullptr) {
        co_await await_login().within(login_patience, not_logged_in);
    }
    if (current() == nullptr) {
        throw failure(not_logged_in);
    }
    fresh_stream opened{current()->open_stream(), current()->context()};
    if (!opened.connection) {
        opened.connection = co_await dial_again(opened.context);
    }
    co_return opened;
}

bool uplink::peer_has(std::string_view extension) const {
    return current() != nullptr && current()->context()->terms.has(extension);
}

bool uplink::send(char type, std::string_view body) {
    if (current() == nullptr || !session::is_for_plugins(type, body)) {
        return false;
    }
    current()->send(wire::foreign{type, std::string(body)});
    return true;
}

handle uplink::watch(callback<std::uint8_t, culvert_text> on_message) {
    watchers_.emplace(++watchers_added_, on_message);
    auto leave = [self = shared_from_this(), number = watchers_added_] {
        self->watchers_.erase(number);
    };
    return box<on_exit<decltype(leave)>>(std::move(leave));
}

value uplink::config() const {
    if (current() == nullptr) {
        return tools_->get()->destinations().front()->config();
    }
    const auto& context = *current()->context();
    return context.tools->get()->destinations().at(context.destination)->config();
}

} // namespace culvert::client
