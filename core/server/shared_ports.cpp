#include "server/shared_ports.hpp"

#include "io/await.hpp"
#include "io/first_bytes.hpp"
#include "io/hand_over.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"

#include <culvert/front.hpp>

namespace culvert::server {
namespace {

constexpr std::size_t longest_name = 512;

} // namespace

public_port shared_ports::lease(request asked, value config) {
    auto id = fmt::format("{} {}", asked.port, asked.circle);
    auto seated = box<routes::seat>(names_, route_key{id, asked.name},
                                    routes::application{asked.proxy, std::move(asked.on_user)});

    const std::scoped_lock guard(lock_);
    auto& shared = ports_[id];
    shared.asked = asked.port;
    try {
        if (!shared.listening.lease) {
            listen(id, shared, config);
        } else if (!ports::allows(config, shared.listening.number)) {
            throw failure("port not allowed");
        }
    } catch (const failure&) {
        if (shared.leases == 0 && !shared.listening.lease) {
            ports_.erase(id);
        }
        throw;
    }
    ++shared.leases;
    shared.routing = std::move(asked.routing);
    auto give_back = [this, id = std::move(id), seated = std::move(seated)] { release(id); };
    return {box<on_exit<decltype(give_back)>>(std::move(give_back)), shared.listening.number};
}

void shared_ports::listen(const std::string& id, port& opening, value config) {
    const auto on_user = [this, id](stream user) {
        io::loop::current().tasks().spawn(route(id, std::move(user)));
    };
    opening.listening =
        all_->lease({.port = opening.asked, .proxy_name = id, .on_user = on_user}, config);
    opening.home = &io::loop::current();
    opening.host = public_host(config);
}

void shared_ports::follow(value config) {
    const io::listener_handover no_user_refused;
    const std::scoped_lock guard(lock_);
    for (auto& [id, shared] : ports_) {
        if (shared.home->is_current() && (shared.host != public_host(config) ||
                                          !ports::allows(config, shared.listening.number))) {
            shared.listening = {};
            try {
                listen(id, shared, config);
            } catch (const failure& cause) {
                // Its proxies are opened anew, and each is told.
                log::debug("port {}: {}", shared.asked, cause.what());
            }
        }
    }
}

card_ptr shared_ports::any_holder(std::uint16_t number) {
    const std::scoped_lock guard(lock_);
    const auto found = std::ranges::find(
        ports_, number, [](const auto& each) { return each.second.listening.number; });
    return found != ports_.end() ? names_.any_holder(found->first) : nullptr;
}

/// A successor in this same step takes the socket over. If another loop listens, it is told only
/// after the step.
void shared_ports::release(const std::string& id) {
    const std::scoped_lock guard(lock_);
    auto& shared = ports_.at(id);
    if (--shared.leases > 0) {
        return;
    }
    if (shared.home->is_current()) {
        ports_.erase(id);
    } else {
        io::loop::current().post(
            [this, id, home = shared.home] { home->post([this, id] { close_if_unused(id); }); });
    }
}

io::task<> shared_ports::close_unused() {
    for (const auto& unused : unused_ports()) {
        std::function<void(io::ticket)> errand = [this, id = unused.first](const io::ticket&) {
            close_if_unused(id);
        };
        co_await io::visit(*unused.second, std::move(errand));
    }
}

std::map<std::string, io::loop*> shared_ports::unused_ports() {
    const std::scoped_lock guard(lock_);
    std::map<std::string, io::loop*> homes;
    for (const auto& [id, shared] : ports_) {
        if (shared.leases == 0) {
            homes.emplace(id, shared.home);
        }
    }
    return homes;
}

void shared_ports::close_if_unused(const std::string& id) {
    const std::scoped_lock guard(lock_);
    if (const auto open = ports_.find(id);
        open != ports_.end() && open->second.leases == 0 && open->second.home->is_current()) {
        ports_.erase(open);
    }
}

shared_ports::router shared_ports::routing_of(const std::string& id) {
    const std::scoped_lock guard(lock_);
    const auto open = ports_.find(id);
    if (open == ports_.end()) {
        throw failure("the port has closed");
    }
    return open->second.routing;
}

io::task<> shared_ports::route(std::string id, stream user) {
    std::string name;
    status found = 0;
    std::function<bool(std::string_view)> is_enough = [&](std::string_view seen) {
        name.resize(longest_name);
        found = routing_of(id).find_name(text(seen), name.data(), name.size());
        return found != CULVERT_AGAIN;
    };
    try {
        if (routing_of(id).find_name != nullptr) {
            co_await io::preview_until(user, std::move(is_enough));
        }
        if (found < 0) {
            throw failure("its first bytes name no proxy");
        }
    } catch (const failure& cause) {
        log::debug("user {} of port {}: {}", to_text(user.peer()), user.local().port, cause.what());
        co_return;
    }
    send(id, name.substr(0, count_of(found)), std::move(user));
}

/// Looks the name up again if the proxy has left while the user was on its way.
void shared_ports::send(const std::string& id, const std::string& name, stream user) {
    const auto chosen = names_.find({id, name}).chosen;
    auto* const home = chosen ? chosen->proxy->owner->home : nullptr;
    if (!chosen || (home->is_current() && !chosen->on_user)) {
        log::debug("user {} of port {}: no proxy has the name [{}]", to_text(user.peer()),
                   user.local().port, name);
        return;
    }
    io::hand_over(std::move(user), *home, [this, id, name, chosen](stream moved) {
        if (const auto on_user = chosen->on_user) {
            on_user(std::move(moved));
        } else {
            send(id, name, std::move(moved));
        }
    });
}

} // namespace culvert::server
