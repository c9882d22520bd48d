#include "visitor.hpp"

namespace xtcp {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_wait = 20s;
constexpr auto first_pause = 1s;
constexpr auto longest_pause = 10s;

/// For the peer to show any sign of life after a stream was opened.
constexpr auto life_patience = 5s;

constexpr std::string_view half_close = "half-close";

std::uint64_t bytes_heard_on(const tunnel& path) {
    return path.carrier.fact_as<std::uint64_t>(CULVERT_FACT_BYTES_RECEIVED);
}

} // namespace

visitor::visitor(culvert::visitor host, culvert::value definition, culvert::value /*config*/)
    : host_(host), settings_(false, host.session(), definition, std::string(host.proxy_name())),
      relays_(definition["relay"].boolean()), falls_back_(!definition["fallbackTo"].text().empty()),
      user_patience_(falls_back_ ? milliseconds(definition["fallbackTimeoutMs"].integer())
                                 : longest_wait),
      keeps_open_(definition["keepTunnelOpen"].boolean()),
      retry_interval_(definition["minRetryInterval"].integer()),
      retry_cost_(milliseconds(1h) /
                  std::max<std::int64_t>(definition["maxRetriesAnHour"].integer(), 1)),
      logins_(host.session().watch(culvert::bind<&visitor::on_message>(this))),
      listener_(culvert::listen_for_users(
          definition, [this](culvert::stream user) { take_user(std::move(user)); })) {
    if (keeps_open_) {
        punch();
    }
    show_status();
}

// Users.

void visitor::take_user(culvert::stream user) {
    if (serve_directly(user)) {
        return;
    }
    if (!pausing_) {
        punch();
    }
    auto& one = waiting_.emplace_back(*this, std::move(user));
    one.place = std::prev(waiting_.end());
    if (relays_) {
        one.relaying = host_.connect([this, &one](culvert::stream leg, std::string_view refusal) {
            on_relay(one, std::move(leg), refusal);
        });
    } else {
        hold(one);
    }
}

/// Takes the user, unless there is no direct path.
bool visitor::serve_directly(culvert::stream& user) {
    if (!tunnel_) {
        return false;
    }
    culvert::stream leg;
    if (tunnel_->carrier.open(life_patience, leg) <= 0) {
        lose_tunnel(tunnel_->carrier.why_cut());
        return false;
    }
    if (!life_check_ || bytes_heard_on(*tunnel_) != bytes_heard_) {
        bytes_heard_ = bytes_heard_on(*tunnel_);
        life_check_.emplace(culvert::bind<&visitor::check_for_life>(this)).start(life_patience);
    }
    host_.count("users direct");
    host_.relay(std::move(user), std::move(leg), tunnel_->bits);
    return true;
}

void visitor::on_relay(waiter& one, culvert::stream leg, std::string_view refusal) {
    one.relaying.reset();
    was_relayed_ = static_cast<bool>(leg);
    if (leg) {
        host_.count("users relayed");
        host_.relay(std::move(one.user), std::move(leg),
                    host_.session().peer_has(half_close) ? std::uint32_t{CULVERT_LEG_HALF_CLOSE}
                                                         : 0);
        waiting_.erase(one.place);
    } else {
        say(CULVERT_WARN, "relay, which takes Culvert as server and as owner, has failed: " +
                              std::string(refusal));
        hold(one);
    }
    show_status();
}

void visitor::hold(waiter& one) {
    if (serve_directly(one.user)) {
        waiting_.erase(one.place);
        return;
    }
    // Asking again costs one message, and the user need not wait out the pause to be refused.
    if (was_refused_ && !falls_back_) {
        punch();
    }
    one.deadline.start(falls_back_ && !attempt_ ? 0ms : user_patience_);
}

void visitor::stop_waiting(waiter& one, std::string_view reason) {
    auto user = std::move(one.user);
    waiting_.erase(one.place);
    if (!falls_back_) {
        say(CULVERT_WARN, "a user is turned away: " + std::string(reason));
        return;
    }
    was_relayed_ = true;
    show_status();
    host_.count("users relayed");
    host_.fall_back(std::move(user));
}

// Attempts.

void visitor::punch() {
    if (tunnel_ || attempt_) {
        return;
    }
    try {
        attempt_.emplace(settings_,
                         [this](attempt::outcome result) { on_outcome(std::move(result)); });
    } catch (const culvert::failure& cause) {
        error_ = cause.what(); // The next login goes on from here.
    }
    show_status();
}

void visitor::on_outcome(attempt::outcome result) {
    attempt_.reset();
    error_ = result.error;
    was_refused_ = result.is_refusal;
    tunnel_ = std::move(result.made);
    if (tunnel_) {
        say(CULVERT_INFO, "direct path to " + culvert::to_text(tunnel_->peer));
        pause_ = {};
        was_relayed_ = false;
        tunnel_->carrier.on_ready(culvert::bind<&visitor::watch_tunnel>(this));
        if (tunnel_->lifeline) {
            tunnel_->lifeline.on_ready(culvert::bind<&visitor::watch_tunnel>(this));
        }
        watch_tunnel(0);
    } else {
        say(CULVERT_WARN, "no direct path: " + error_);
        host_.count("punches failed");
        pause_ = std::clamp(2 * pause_, first_pause, longest_pause);
        pausing_.emplace(culvert::bind<&visitor::on_pause_over>(this)).start(pause_);
        retry_.start(retry_interval_);
    }
    for (auto next = waiting_.begin(); next != waiting_.end();) {
        auto& one = *next++;
        if (one.relaying) {
            continue;
        }
        if (serve_directly(one.user)) {
            waiting_.erase(one.place);
        } else if (falls_back_ || result.is_refusal) {
            stop_waiting(one, error_);
        }
    }
    show_status();
}

void visitor::on_message(std::uint8_t type, culvert_text /*body*/) {
    if (type != CULVERT_LOGGED_IN) {
        return;
    }
    const bool asked_in_vain = attempt_ && attempt_->is_asking();
    if (asked_in_vain) {
        attempt_.reset();
    }
    if (asked_in_vain || keeps_open_ || !waiting_.empty()) {
        punch();
    }
}

void visitor::on_pause_over() {
    pausing_.reset();
    if (!waiting_.empty()) {
        punch();
    }
}

void visitor::reopen() {
    if (!keeps_open_ || tunnel_ || attempt_) {
        return;
    }
    const auto now = culvert::clock::now();
    const auto paid_at = std::max(retries_paid_at_, now) + retry_cost_;
    if (paid_at > now + 1h) {
        retry_.start(std::chrono::ceil<milliseconds>(paid_at - now - 1h));
    } else {
        retries_paid_at_ = paid_at;
        punch();
    }
}

// The direct path.

void visitor::watch_tunnel(std::uint32_t /*events*/) {
    culvert::stream unwanted;
    culvert::status result = 1;
    while (result > 0) {
        result = tunnel_->carrier.accept(unwanted);
    }
    if (result == CULVERT_FAILED) {
        lose_tunnel(tunnel_->carrier.why_cut());
    } else if (tunnel_->lifeline_has_ended()) {
        lose_tunnel("the owner has closed it");
    }
}

/// The transport would take half a minute to give up, and users would be lost all that time.
void visitor::check_for_life() {
    life_check_.reset();
    if (bytes_heard_on(*tunnel_) == bytes_heard_) {
        lose_tunnel("the owner is silent");
    }
}

void visitor::lose_tunnel(const std::string& reason) {
    error_ = "the direct path has ended: " + reason;
    say(CULVERT_INFO, error_);
    tunnel_.reset();
    life_check_.reset();
    retry_.start(first_pause);
    if (!waiting_.empty()) {
        pausing_.emplace(culvert::bind<&visitor::on_pause_over>(this)).start(first_pause);
    }
    show_status();
}

void visitor::show_status() const {
    if (tunnel_) {
        host_.set_status("direct", culvert::to_text(tunnel_->peer), {});
    } else if (was_relayed_) {
        host_.set_status("relayed", {}, error_);
    } else {
        host_.set_status(attempt_ ? "punching" : "no path", {}, error_);
    }
}

void visitor::say(culvert_level level, std::string_view line) const {
    culvert::write_log(level, settings_.label + std::string(line));
}

} // namespace xtcp
