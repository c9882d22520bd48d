#include "broker.hpp"

#include "meeting.hpp"
#include "owner.hpp"

#include <culvert/log.hpp>

namespace xtcp {
namespace {

constexpr std::size_t most_meetings_per_visitor = 256;

/// Short enough for a reply that has every byte escaped.
constexpr std::size_t longest_echo = 512;

template <class Action>
void at_meeting(const broker::venue& where, Action action) {
    culvert::post(where.home, [held = where.held, action = std::move(action)] {
        if (const auto still = held.lock()) {
            action(*still);
        }
    });
}

} // namespace

broker::broker(culvert_side /*side*/, culvert::value config)
    : stun_port_(config["natHoleStunPort"].integer<std::uint16_t>()),
      history_(std::chrono::hours(config["natholeAnalysisDataReserveHours"].integer())) {}

void broker::list(const std::string& sid, venue where) {
    const std::scoped_lock guard(lock_);
    venues_.emplace(sid, std::move(where));
}

void broker::unlist(const std::string& sid) {
    const std::scoped_lock guard(lock_);
    venues_.erase(sid);
}

std::optional<broker::venue> broker::find(const std::string& sid) {
    const std::scoped_lock guard(lock_);
    const auto found = venues_.find(sid);
    return found != venues_.end() ? std::optional(found->second) : std::nullopt;
}

history::choice broker::choose(const pair_of_ends& ends) {
    const std::scoped_lock guard(lock_);
    return history_.choose(ends, culvert::clock::now());
}

void broker::reward(const history::choice& made) {
    const std::scoped_lock guard(lock_);
    history_.reward(made);
}

void broker_seat::on_message(char type, std::string_view body) {
    if (type == nat_hole_visitor::type) {
        if (const auto request = decode<nat_hole_visitor>(body)) {
            on_visitor(*request);
        }
    } else if (type == nat_hole_client::type) {
        const auto offer = decode<nat_hole_client>(body);
        if (const auto where = offer ? shared_->find(offer->sid) : std::nullopt;
            where && where->owner == client_) {
            at_meeting(*where, [told = *offer](meeting& held) { held.on_offer(told); });
        }
    } else if (const auto report = decode<nat_hole_report>(body)) {
        if (const auto where = shared_->find(report->sid)) {
            const meeting::sender from{where->owner == client_, where->visitor == client_};
            at_meeting(*where,
                       [told = *report, from](meeting& held) { held.on_report(told, from); });
        }
    }
}

void broker_seat::on_visitor(const nat_hole_visitor& request) {
    nat_hole_resp reply{.transaction_id = request.transaction_id.substr(0, longest_echo)};
    try {
        auto proxy = admit(request);
        if (!request.pre_check) {
            const auto sid = new_id();
            const culvert::session_ref owner(proxy);
            const auto& held = meetings_[sid] =
                std::make_shared<meeting>(*shared_, sid, std::move(proxy), client_, request,
                                          [this, sid] { meetings_.erase(sid); });
            shared_->list(sid, {culvert::host_threads().current(), held, owner, client_});
            return;
        }
        reply.stun_port = shared_->stun_port();
    } catch (const culvert::failure& cause) {
        reply.error = cause.what();
        culvert::write_log(CULVERT_WARN, "xtcp visitor is refused: " + reply.error);
    }
    client_.send(nat_hole_resp::type, encode(reply));
}

/// frpc signs no pre-check.
culvert::route broker_seat::admit(const nat_hole_visitor& request) const {
    auto proxy = culvert::route::find(proxy_table, request.proxy_name);
    if (!proxy) {
        throw culvert::failure("xtcp server for [" + request.proxy_name.substr(0, longest_echo) +
                               "] doesn't exist");
    }
    const culvert_signature signature{request.timestamp, culvert::text(request.sign_key)};
    const bool is_signed = !request.pre_check || !request.sign_key.empty();
    if (culvert_error error{};
        culvert::visitor_host().admits(proxy.raw(), client_.raw(), is_signed ? &signature : nullptr,
                                       &error) == 0) {
        throw culvert::failure(error.message);
    }
    if (!request.pre_check && request.own.mapped.size() < 2) {
        throw culvert::failure("the visitor has fewer than two mapped addresses");
    }
    if (meetings_.size() >= most_meetings_per_visitor) {
        throw culvert::failure("the client is punching too many holes at once");
    }
    return proxy;
}

} // namespace xtcp
