// The users in front of the tunnel, as a group. It announces "ready" when each of them has got
// through, and "finished" when each has completed its last piece of work, so that one stuck
// connection cannot hide behind the others' progress.
#pragma once

#include "event_loop.hpp"
#include "role.hpp"

#include <cstddef>
#include <memory>
#include <vector>

namespace culvert::load {

struct crowd_settings {
    std::uint16_t port;
    std::size_t users;
    std::size_t message_size;
    std::size_t hosts;
};

class crowd final : public role {
public:
    using user_factory = std::unique_ptr<watcher> (*)(crowd&);

    crowd(event_loop& loop, crowd_settings settings, user_factory make_user);

    std::uint64_t work() const override { return work_; }
    void finish() override;

    event_loop& loop() const { return loop_; }
    const crowd_settings& settings() const { return settings_; }
    std::size_t size() const { return users_.size(); }
    bool finishing() const { return finishing_; }

    void add_work(std::uint64_t amount) { work_ += amount; }

    /// Each user calls these once, in this order, and not from its constructor.
    void user_got_through();
    void user_done();

private:
    void add_user();
    void announce_if_finished() const;

    event_loop& loop_;
    crowd_settings settings_;
    user_factory make_user_;
    std::vector<std::unique_ptr<watcher>> users_;
    std::size_t through_ = 0;
    std::size_t done_ = 0;
    std::uint64_t work_ = 0;
    bool finishing_ = false;
};

} // namespace culvert::load
