#include "io/loop_pool.hpp"

#include "io/log.hpp"

namespace culvert::io {

using namespace std::chrono_literals;

namespace {

thread_local loop_pool* pool_of_thread = nullptr;

} // namespace

loop_pool::loop_pool(std::size_t size) : size_(size > 0 ? size : available_cores()) {
    loops_.emplace_back().make_current();
    pool_of_thread = this;
}

loop_pool::~loop_pool() {
    stop(24h);
    pool_of_thread = nullptr;
}

loop& loop_pool::next_or_current() {
    return pool_of_thread != nullptr ? pool_of_thread->next() : loop::current();
}

loop& loop_pool::next() {
    const auto index = turn_++ % size_;
    if (index < loops_.size()) {
        return loops_[index];
    }
    try {
        auto& added = loops_.emplace_back();
        threads_.emplace_back([&added] { added.run(); });
        return added;
    } catch (const std::exception& shortage) {
        log::debug("cannot start another thread now: {}", shortage.what());
        if (loops_.size() > threads_.size() + 1) {
            loops_.pop_back();
        }
        return first();
    }
}

std::vector<loop*> loop_pool::all() {
    std::vector<loop*> running;
    running.reserve(loops_.size());
    for (auto& each : loops_) {
        running.push_back(&each);
    }
    return running;
}

bool loop_pool::stop(clock::duration patience) {
    for (std::size_t index = 0; index < threads_.size(); ++index) {
        loops_[index + 1].stop();
        threads_[index].join();
    }
    threads_.clear();

    // What one loop releases may post to another, so go round until all are quiet.
    const auto deadline = clock::now() + patience;
    bool active = true;
    while (active && clock::now() < deadline) {
        active = false;
        for (auto& each : loops_) {
            active = each.wind_down() || active;
        }
        if (!active && std::ranges::any_of(loops_, &loop::busy)) {
            active = true;
            std::this_thread::sleep_for(1ms);
        }
    }
    first().make_current();
    return !active;
}

} // namespace culvert::io
