#include "user_context.hpp"

#include "backend.hpp"

namespace culvert::http {
namespace {

/// How many proxies one connection may hold idle work connections of.
constexpr std::size_t most_remembered = 64;

} // namespace

user_context::user_context(entrance way_in, const stream& user)
    : way_in_(std::move(way_in)), user_(&user), ip_(ip_text(user.peer())),
      is_trusted_(is_loopback(user.peer()) || rules().trusted_proxies.contain(user.peer())) {}

user_context::~user_context() {
    for (const auto& each : used_) {
        leave(each);
    }
}

endpoints user_context::ends() const noexcept {
    return {.source = user_->peer(), .destination = user_->local()};
}

std::shared_ptr<backend> user_context::backend_of(const route& proxy) {
    auto state = backend::of(proxy);
    remember(state);
    return state;
}

void user_context::remember(const std::shared_ptr<backend>& used) {
    const auto is_it = [&](const auto& each) {
        return !each.owner_before(used) && !used.owner_before(each);
    };
    if (std::ranges::any_of(used_, is_it)) {
        return;
    }
    if (used_.size() == most_remembered) {
        leave(used_.front());
        used_.erase(used_.begin());
    }
    used_.emplace_back(used);
}

void user_context::leave(const std::weak_ptr<backend>& used) const {
    if (const auto alive = used.lock()) {
        alive->forget(*this);
        if (rules().retired) {
            alive->detach();
        }
    }
}

} // namespace culvert::http
