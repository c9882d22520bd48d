#include "pool.hpp"

namespace culvert::http {
namespace {

bool is_quiet(stream& work) noexcept {
    char unasked = 0;
    return work.read({&unasked, 1}) == CULVERT_AGAIN;
}

} // namespace

stream pool::take() noexcept {
    if (idle_.empty()) {
        return {};
    }
    stream work(idle_.back().work.release());
    idle_.pop_back();
    return work;
}

void pool::put(stream work) {
    if (idle_.size() == most_idle || !is_quiet(work)) {
        work.finish();
        return;
    }
    const auto place =
        idle_.insert(idle_.end(), {this, std::move(work), clock::now() + longest_idle_});
    place->place = place;
    place->work.on_ready(bind<&idle::on_ready>(&*place));
    if (!oldest_.is_set()) {
        oldest_.set(longest_idle_);
    }
}

void pool::clear() noexcept {
    while (!idle_.empty()) {
        close(idle_.begin());
    }
}

void pool::close(std::list<idle>::iterator place) noexcept {
    place->work.finish();
    idle_.erase(place);
}

void pool::close_old() {
    const auto now = clock::now();
    while (!idle_.empty() && idle_.front().until <= now) {
        close(idle_.begin());
    }
    if (!idle_.empty()) {
        oldest_.set(idle_.front().until - now);
    }
}

void pool::idle::on_ready(std::uint32_t /*events*/) {
    if (!is_quiet(work)) {
        owner->close(place);
    }
}

} // namespace culvert::http
