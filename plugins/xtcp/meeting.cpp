#include "meeting.hpp"

#include <culvert/log.hpp>

namespace xtcp {
namespace {

constexpr std::chrono::seconds offer_patience{10};
constexpr std::chrono::seconds time_to_open{1};
constexpr std::chrono::seconds report_patience{5};

/// Of an id or a word that a client has chosen and that a reply repeats.
constexpr std::size_t longest_word = 128;

} // namespace

meeting::meeting(broker& shared, std::string sid, culvert::route proxy,
                 culvert::session_ref visitor, nat_hole_visitor request,
                 std::function<void()> on_over)
    : shared_(&shared), sid_(std::move(sid)), proxy_(std::move(proxy)), owner_(proxy_),
      visitor_(visitor), request_(std::move(request)), on_over_(std::move(on_over)),
      unsent_(framed({.sid = sid_, .stun_port = shared.stun_port()})) {
    deadline_.start(offer_patience);
    work_request_ = proxy_.request_work({}, [this](culvert::stream work, std::string_view reason) {
        if (!work) {
            fail("the owner cannot be called: " + std::string(reason));
            return;
        }
        work_ = std::move(work);
        work_.on_ready(culvert::bind<&meeting::send_call>(this));
        send_call(0);
    });
}

void meeting::send_call(std::uint32_t /*events*/) {
    culvert::status result = 1;
    while (result > 0 && !unsent_.empty()) {
        result = work_.write(unsent_);
        unsent_.erase(0, culvert::count_of(result));
    }
    if (unsent_.empty()) {
        work_.finish();
    } else if (result == CULVERT_FAILED) {
        fail("the owner cannot be called: " + work_.why_cut());
    }
}

void meeting::on_offer(const nat_hole_client& offer) {
    if (stage_ != stage::calling) {
        return;
    }
    owners_transaction_ = offer.transaction_id;
    if (offer.own.mapped.size() < 2) {
        const auto reason = "the owner cannot punch: " +
                            (offer.error.empty() ? "it has not found its addresses" : offer.error);
        send(true, {.error = reason});
        fail(reason);
        return;
    }
    ends_ = {offer.own, request_.own, owner_.peer_has(extension) && visitor_.peer_has(extension)};
    choice_ = shared_->choose(ends_);
    stage_ = stage::opening;
    const bool owner_receives = !choice_.chosen.owner_sends;
    send(owner_receives, plan_for(owner_receives));
    deadline_.start(time_to_open);
}

void meeting::on_report(const nat_hole_report& report, sender from) {
    if (report.ready) {
        if (stage_ == stage::opening &&
            (choice_.chosen.owner_sends ? from.is_visitor : from.is_owner)) {
            release_sender(true);
        }
    } else if (from.is_owner && stage_ != stage::calling) {
        if (report.success) {
            shared_->reward(choice_);
        }
        culvert::write_log(CULVERT_INFO, "[" + request_.proxy_name + "] punching in mode " +
                                             std::to_string(choice_.chosen.mode) + " has " +
                                             (report.success ? "worked" : "failed"));
        end();
    }
}

nat_hole_resp meeting::plan_for(bool owner) const {
    nat_hole_resp plan{.sid = sid_,
                       .protocol = request_.protocol.substr(0, longest_word),
                       .peer = owner ? ends_.visitor : ends_.owner,
                       .given = orders_for(choice_.chosen, ends_, owner)};
    const auto repeated = std::ranges::unique(plan.peer.mapped, same_address);
    plan.peer.mapped.erase(repeated.begin(), repeated.end());
    return plan;
}

void meeting::send(bool to_owner, nat_hole_resp reply) const {
    reply.transaction_id =
        (to_owner ? owners_transaction_ : request_.transaction_id).substr(0, longest_word);
    (to_owner ? owner_ : visitor_).send(nat_hole_resp::type, encode(reply));
}

/// A Culvert receiver does not wait out a delay, whether or not its word has come in time.
void meeting::release_sender(bool receiver_is_ready) {
    auto plan = plan_for(choice_.chosen.owner_sends);
    if (receiver_is_ready || ends_.are_culverts) {
        plan.given.delay = {};
    }
    stage_ = stage::punching;
    deadline_.start(plan.given.delay + plan.given.patience + report_patience);
    send(choice_.chosen.owner_sends, std::move(plan));
}

void meeting::on_deadline() {
    if (stage_ == stage::calling) {
        fail("the owner does not answer");
    } else if (stage_ == stage::opening) {
        release_sender(false);
    } else {
        end();
    }
}

void meeting::fail(const std::string& reason) {
    culvert::write_log(CULVERT_WARN, "[" + request_.proxy_name + "] " + reason);
    send(false, {.error = reason});
    end();
}

void meeting::end() {
    std::exchange(on_over_, nullptr)();
}

} // namespace xtcp
