#include "io/announcement.hpp"

#include "io/loop.hpp"

namespace culvert::io {

handle announcement::watch(callback<> on_made) {
    const std::scoped_lock guard(lock_);
    auto& neighbours = by_loop_[&loop::current()];
    const auto place = neighbours.emplace(neighbours.end(), on_made);
    if (made_) {
        place->defer();
    }
    auto leave = [self = shared_from_this(), &neighbours, place] {
        const std::scoped_lock again(self->lock_);
        neighbours.erase(place);
    };
    return box<on_exit<decltype(leave)>>(std::move(leave));
}

void announcement::make() {
    const std::scoped_lock guard(lock_);
    for (auto& [there, watches] : by_loop_) {
        if (!made_ && !watches.empty()) {
            there->post([self = shared_from_this(), &here = watches] {
                std::ranges::for_each(here, &timer::defer);
            });
        }
    }
    made_ = true;
}

} // namespace culvert::io
