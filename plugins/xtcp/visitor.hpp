// The visitor: each user gets a stream of the direct path. While there is none, a user starts an
// attempt, and is relayed, handed to `fallbackTo`, or waits.
#pragma once

#include "attempt.hpp"

#include <culvert/log.hpp>
#include <culvert/visitor.hpp>

#include <list>

namespace xtcp {

class visitor : culvert::pinned {
public:
    visitor(culvert::visitor host, culvert::value definition, culvert::value config);

    void take_user(culvert::stream user);

private:
    /// A user who has no way yet.
    struct waiter : culvert::pinned {
        waiter(visitor& from, culvert::stream arrived) : whole(&from), user(std::move(arrived)) {}

        void on_deadline() { whole->stop_waiting(*this, "there is no direct path in time"); }

        visitor* whole;
        culvert::stream user;
        std::list<waiter>::iterator place;
        culvert::handle relaying; ///< While the server is asked to.
        culvert::timer deadline{culvert::bind<&waiter::on_deadline>(this)};
    };

    [[nodiscard]] bool serve_directly(culvert::stream& user);
    void on_relay(waiter& one, culvert::stream leg, std::string_view refusal);
    void hold(waiter& one);
    void stop_waiting(waiter& one, std::string_view reason);

    void punch();
    void on_outcome(attempt::outcome result);
    void on_message(std::uint8_t type, culvert_text body);
    void on_pause_over();
    void reopen();

    void watch_tunnel(std::uint32_t events);
    void check_for_life();
    void lose_tunnel(const std::string& reason);

    void show_status() const;
    void say(culvert_level level, std::string_view line) const;

    culvert::visitor host_;
    settings settings_;
    bool relays_;
    bool falls_back_;
    milliseconds user_patience_;
    bool keeps_open_;
    std::chrono::seconds retry_interval_;
    std::chrono::milliseconds retry_cost_; ///< An hour, shared among the retries that it allows.

    std::list<waiter> waiting_;
    std::optional<attempt> attempt_;
    std::unique_ptr<tunnel> tunnel_;
    std::string error_;
    bool was_refused_ = false; ///< The last attempt.
    bool was_relayed_ = false; ///< The last user for whom there was no direct path.

    std::chrono::seconds pause_{};
    std::optional<culvert::timer> pausing_;      ///< After a failure, users start no attempt.
    culvert::clock::time_point retries_paid_at_; ///< May be up to an hour ahead.
    culvert::timer retry_{culvert::bind<&visitor::reopen>(this)};

    std::uint64_t bytes_heard_ = 0;
    std::optional<culvert::timer> life_check_;

    culvert::handle logins_;
    culvert::handle listener_;
};

} // namespace xtcp
