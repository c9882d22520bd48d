// One attempt, as the server sees it.
//
// The receiver gets its orders first. A probe that came before it had opened its NAT could take the
// very port that it needs there. frp waits a second or more for that, and a Culvert says when.
#pragma once

#include "broker.hpp"

#include <culvert/loop.hpp>

namespace xtcp {

class meeting : culvert::pinned {
public:
    /// One client may be both.
    struct sender {
        bool is_owner = false;
        bool is_visitor = false;
    };

    /// Calls the owner. `on_over` is to destroy the meeting.
    meeting(broker& shared, std::string sid, culvert::route proxy, culvert::session_ref visitor,
            nat_hole_visitor request, std::function<void()> on_over);
    ~meeting() { shared_->unlist(sid_); }

    void on_offer(const nat_hole_client& offer);
    void on_report(const nat_hole_report& report, sender from);

private:
    enum class stage : std::uint8_t { calling, opening, punching };

    void send_call(std::uint32_t events);
    [[nodiscard]] nat_hole_resp plan_for(bool owner) const;
    void send(bool to_owner, nat_hole_resp reply) const;
    void release_sender(bool receiver_is_ready);
    void on_deadline();
    void fail(const std::string& reason);
    void end();

    broker* shared_;
    std::string sid_;
    culvert::route proxy_;
    culvert::session_ref owner_;
    culvert::session_ref visitor_;
    nat_hole_visitor request_;
    std::function<void()> on_over_;

    stage stage_ = stage::calling;
    culvert::handle work_request_;
    culvert::stream work_;
    std::string unsent_;
    std::string owners_transaction_;
    pair_of_ends ends_;
    history::choice choice_;
    culvert::timer deadline_{culvert::bind<&meeting::on_deadline>(this)};
};

} // namespace xtcp
