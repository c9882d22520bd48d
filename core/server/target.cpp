#include "server/target.hpp"

#include <fmt/core.h>

namespace culvert::server {
namespace {

constexpr std::chrono::seconds rest_period{10};

std::string group_of(value proxy) {
    const auto name = proxy["loadBalancer"]["group"].text();
    return name.empty() ? name : fmt::format("{}:{}{}", name.size(), name, proxy["type"].text());
}

} // namespace

target::target(const session::current_setup& tools, card_ptr session,
               std::shared_ptr<const culvert_value> keys, std::uint64_t ordinal,
               const plugin::provision* type)
    : owner(std::move(session)), definition(std::move(keys)),
      proxy_name(value(definition.get())["name"].text()), group(group_of(value(definition.get()))),
      path(CULVERT_SERVER, tools, value(definition.get()),
           fmt::format("[{}] [{}]", owner->terms.run_id, proxy_name)),
      patience(tools.get()->config()["userConnTimeout"].integer()), revision(ordinal),
      bare_signals(type != nullptr && type->bare_signals),
      ends_visits(type != nullptr && type->ends_visits) {}

void target::close() const {
    const std::scoped_lock guard(lock_);
    open_ = false;
    for (const auto& [there, states] : attachments_) {
        detach_later(*there);
    }
}

culvert_handle* target::attachment(const void* tag) const {
    const std::scoped_lock guard(lock_);
    const auto here = attachments_.find(&io::loop::current());
    if (here == attachments_.end()) {
        return nullptr;
    }
    const auto found = here->second.find(tag);
    return found == here->second.end() ? nullptr : found->second.get();
}

/// What is released may call back, so that happens after the lock is let go.
void target::attach(const void* tag, handle state) const {
    const std::scoped_lock guard(lock_);
    auto& states = attachments_[&io::loop::current()];
    states[tag].swap(state);
    if (!states[tag]) {
        states.erase(tag);
    }
    if (!open_) {
        detach_later(io::loop::current());
    }
}

void target::detach_later(io::loop& there) const {
    there.post([self = shared_from_this(), &there] {
        std::unique_lock guard(self->lock_);
        const auto leaving = self->attachments_.extract(&there);
        guard.unlock();
    });
}

void target::rest() const noexcept {
    rests_until_ = io::clock::now() + rest_period;
}

bool target::is_resting() const noexcept {
    const auto until = rests_until_.load();
    return until != io::clock::time_point() && io::clock::now() < until;
}

} // namespace culvert::server
