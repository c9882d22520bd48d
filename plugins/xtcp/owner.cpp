#include "owner.hpp"

#include <culvert/log.hpp>
#include <culvert/visitor.hpp>

namespace xtcp {
namespace {

constexpr std::chrono::seconds call_patience{10};

/// How long users may still come, from a visitor that has been told to leave.
constexpr std::chrono::seconds straggler_patience{2};

constexpr std::size_t most_punches_at_once = 32;

std::string name_on_server(culvert::value proxy, culvert::value config) {
    const auto user = config["user"].text();
    return (user.empty() ? "" : user + ".") + proxy["name"].text();
}

} // namespace

owner_entry::owner_entry(culvert::entry host, culvert::value proxy, culvert::value /*config*/)
    : for_broker_(culvert::lease_own_name(host, proxy, proxy_table)),
      for_relaying_(host.peer_has(extension) ? culvert::lease_own_name(host, proxy) : nullptr) {}

/// The way to one visitor, from the server's call to the tunnel's end. It owns itself, and so
/// outlives the session.
class owner_service::direct_path : culvert::loose_object {
public:
    direct_path(owner_service& proxy, std::shared_ptr<void> hold, culvert::stream call)
        : hold_(std::move(hold)), proxy_(&proxy), call_(std::move(call)) {
        ++proxy_->punching_;
        call_.on_ready(culvert::bind<&direct_path::read_call>(this));
        deadline_.emplace(culvert::bind<&direct_path::leave>(this)).start(call_patience);
    }

    void read_call(std::uint32_t /*events*/ = 0) {
        std::array<char, largest_frame> room{};
        culvert::status result = 1;
        while (result > 0 && said_.size() < largest_frame) {
            result = call_.read(room);
            said_.append(room.data(), culvert::count_of(result));
        }
        if (const auto call = unframed(said_)) {
            call_.finish();
            deadline_.reset();
            punch(*call);
        } else if (result != CULVERT_AGAIN) {
            give_up("the server's call is malformed");
        }
    }

private:
    ~direct_path() { proxy_->punching_ -= tunnel_ ? 0U : 1U; }

    void punch(const nat_hole_sid& call) {
        if (proxy_->punching_ > most_punches_at_once) {
            constexpr auto reason = "too many visitors are punching at once";
            decline(proxy_->settings_, call.sid, reason);
            give_up(reason);
            return;
        }
        attempt_.emplace(proxy_->settings_, call,
                         [this](attempt::outcome result) { on_outcome(std::move(result)); });
    }

    void on_outcome(attempt::outcome result) {
        attempt_.reset();
        if (!result.made) {
            give_up(result.error);
            return;
        }
        --proxy_->punching_;
        tunnel_ = std::move(result.made);
        proxy_->host_.count("holes punched");
        say(CULVERT_INFO, "direct path to " + culvert::to_text(tunnel_->peer));
        tunnel_->carrier.on_ready(culvert::bind<&direct_path::serve>(this));
        if (tunnel_->lifeline) {
            tunnel_->lifeline.on_ready(culvert::bind<&direct_path::serve>(this));
        }
        serve(0);
    }

    void serve(std::uint32_t /*events*/) {
        const culvert::endpoints user{tunnel_->peer, tunnel_->carrier.local()};
        culvert::stream leg;
        culvert::status result = 1;
        while ((result = tunnel_->carrier.accept(leg)) > 0) {
            culvert::visitor_host().forward_leg(proxy_->host_.raw(), leg.release(), tunnel_->bits,
                                                &user);
        }
        if (result == CULVERT_FAILED || tunnel_->lifeline_has_ended()) {
            say(CULVERT_INFO, "the direct path to " + culvert::to_text(user.source) + " has ended");
            leave();
        }
    }

    /// The visitor has to pass the checks of the proxy's successor. frpc cannot be told.
    void on_retired() {
        if (tunnel_ && tunnel_->lifeline) {
            tunnel_->lifeline.shutdown();
            deadline_.emplace(culvert::bind<&direct_path::leave>(this)).start(straggler_patience);
        } else {
            leave();
        }
    }

    void give_up(const std::string& reason) {
        proxy_->host_.count("punches failed");
        say(CULVERT_WARN, "no direct path: " + reason);
        leave();
    }

    void say(culvert_level level, const std::string& line) const {
        culvert::write_log(level, proxy_->settings_.label + line);
    }

    void leave() { delete this; }

    std::shared_ptr<void> hold_;
    owner_service* proxy_;
    culvert::stream call_;
    std::string said_;
    std::optional<attempt> attempt_;
    std::unique_ptr<tunnel> tunnel_;
    std::optional<culvert::timer> deadline_;
    culvert::handle retirement_ =
        proxy_->host_.watch(culvert::bind<&direct_path::on_retired>(this));
    culvert::handle shutdown_ = culvert::watch_shutdown(culvert::bind<&direct_path::leave>(this));
};

owner_service::owner_service(culvert::service host, culvert::value proxy)
    : host_(host),
      settings_(true, culvert::session_ref(host), proxy, name_on_server(proxy, host.config())) {
    if (!proxy["transport"]["bandwidthLimit"].text().empty() &&
        proxy["transport"]["bandwidthLimitMode"].text() == "server") {
        throw culvert::failure(
            "transport.bandwidthLimitMode: the server cannot limit a direct path");
    }
}

void owner_service::serve(culvert::stream work, const culvert::endpoints& user) {
    if (user.source.port != 0) {
        host_.forward(std::move(work), user);
        return;
    }
    culvert::send_stream(home_, std::move(work),
                         [this, hold = std::shared_ptr<void>(host_.hold())](culvert::stream call) {
                             (new direct_path(*this, hold, std::move(call)))->read_call();
                         });
}

} // namespace xtcp
