#include "server/public_proxy.hpp"

#include "server/forwarding.hpp"

#include <fmt/format.h>

namespace culvert::server {
namespace {

/// A short message could otherwise ask for millions, as domains times locations.
constexpr std::size_t most_routes_per_proxy = 16384;

} // namespace

public_proxy::public_proxy(shared_state& shared, card_ptr owner, recipe made_from, holdings& held)
    : shared_(&shared), recipe_(std::move(made_from)), held_(&held),
      target_(std::make_shared<target>(shared.setup, std::move(owner), recipe_.definition,
                                       recipe_.revision, recipe_.type.get())) {
    path().counters()->kept = held.in_use;
    try {
        if (is_grouped()) {
            join_group();
        } else {
            open_entry();
        }
    } catch (const failure&) {
        target_->close();
        throw;
    }
}

public_proxy::~public_proxy() {
    target_->close();
}

void public_proxy::open_entry() {
    const auto tools = shared_->setup.get();
    try {
        entry_.reset(checked(recipe_.type->table<culvert_proxy>().open_entry, this,
                             recipe_.definition.get(), tools->config().raw()));
    } catch (const failure&) {
        std::rethrow_exception(conflict_ ? conflict_ : std::current_exception());
    }
}

/// The key comes before any lease. What is leased must then be what the other members have, so that
/// each can stand in for any other.
void public_proxy::join_group() {
    const auto key = value(recipe_.definition.get())["loadBalancer"]["groupKey"].text();
    by_key_.emplace(
        shared_->groups, route_key{"keys", target_->group},
        routes::application{.proxy = target_, .terms = key, .other_terms = "group auth failed"});
    open_entry();
    if (endpoints_.empty()) {
        throw failure(fmt::format("a proxy of type {} cannot be in a group", recipe_.type->name));
    }
    const auto leased = fmt::format("{}", fmt::join(endpoints_, "\n"));
    routes::application applying{.proxy = target_, .terms = leased, .sets_terms = held_->reopening};
    if (endpoints_.begin()->starts_with("port")) {
        applying.other_terms = "group should have same remote port";
    }
    by_endpoints_.emplace(shared_->groups, route_key{"members", target_->group}, applying);
}

bool public_proxy::has_only_allowed_ports(value config) const {
    return std::ranges::all_of(ports_, [&](auto port) { return ports::allows(config, port); });
}

public_port public_proxy::listen(std::uint16_t port, stream_handler on_user) {
    return lease(port, [&](value config) {
        if (!is_grouped()) {
            return shared_->ports_of("tcp").lease(
                {port, target_->proxy_name, target_->owner, std::move(on_user)}, config);
        }
        // Numbered, since a type may ask for port 0 twice.
        const auto ordinal = ports_.size();
        endpoints_.insert(fmt::format("port {} {}", ordinal, port));
        return shared_->routed_ports.lease(
            {.port = port,
             .circle = fmt::format("group {} {}", ordinal, target_->group),
             .proxy = target_,
             .on_user = std::move(on_user)},
            config);
    });
}

handle public_proxy::listen_shared(std::uint16_t port, std::string_view name, culvert_router router,
                                   stream_handler on_user) {
    if (port == 0) {
        throw failure("a shared port must be given");
    }
    if (is_grouped()) {
        endpoints_.insert(fmt::format("shared {} {}", port, name));
    }
    const auto take = [&](value config) {
        return shared_->routed_ports.lease({.port = port,
                                            .circle = "type " + recipe_.type->name,
                                            .name = name,
                                            .routing = {recipe_.type, router},
                                            .proxy = target_,
                                            .on_user = std::move(on_user)},
                                           config);
    };
    return lease(port, take).lease;
}

public_port public_proxy::lease_port(std::string_view protocol, std::uint16_t port,
                                     port_binder open) {
    if (is_grouped()) {
        throw failure(fmt::format("a proxy of type {} cannot be in a group", recipe_.type->name));
    }
    return lease(port, [&](value config) {
        return shared_->ports_of(protocol).lease({.port = port,
                                                  .proxy_name = target_->proxy_name,
                                                  .holder = target_->owner,
                                                  .open = std::move(open)},
                                                 config);
    });
}

/// The lease counts against `maxPortsPerClient` while it lasts.
public_port public_proxy::lease(std::uint16_t port, const std::function<public_port(value)>& take) {
    const auto tools = shared_->setup.get();
    if (const auto most = tools->config()["maxPortsPerClient"].integer();
        !held_->reopening && most > 0 && std::cmp_greater_equal(held_->ports, most)) {
        throw failure("exceed the max_ports_per_client");
    }
    try {
        auto leased = take(tools->config());
        ++held_->ports;
        auto give_back = [this, place = ports_.insert(leased.number),
                          inner = std::move(leased.lease)] {
            ports_.erase(place);
            --held_->ports;
        };
        return {box<on_exit<decltype(give_back)>>(std::move(give_back)), leased.number};
    } catch (conflict& found) {
        if (!found.holder) {
            found.holder = shared_->routed_ports.any_holder(port);
        }
        conflict_ = std::current_exception();
        throw;
    }
}

handle public_proxy::lease_route(const culvert_route_key& key, std::string_view terms) {
    if (routes_ >= most_routes_per_proxy) {
        throw failure(fmt::format("a proxy may have at most {} routes", most_routes_per_proxy));
    }
    const auto wanted = key_from(key);
    try {
        auto seated = box<routes::seat>(shared_->public_routes, wanted,
                                        routes::application{.proxy = target_, .terms = terms});
        if (is_grouped()) {
            endpoints_.insert(fmt::format("route {} {}{} {}{}", wanted.table.size(), wanted.table,
                                          wanted.name.size(), wanted.name, wanted.path));
        }
        ++routes_;
        auto give_back = [this, seated = std::move(seated)] { --routes_; };
        return box<on_exit<decltype(give_back)>>(std::move(give_back));
    } catch (const conflict&) {
        conflict_ = std::current_exception();
        throw;
    }
}

void public_proxy::announce(std::string_view address) {
    address_ = address;
}

void public_proxy::forward_user(stream user) {
    if (by_endpoints_) {
        server::forward_user(by_endpoints_->own(), std::move(user));
    } else {
        server::forward_user(target_, std::move(user));
    }
}

handle public_proxy::request_work(const endpoints& user, outcome_handler on_work) {
    return server::request_work(target_, user, std::move(on_work));
}

bool public_proxy::peer_has(std::string_view extension) const {
    return target_->owner->terms.has(extension);
}

void public_proxy::count(std::string_view counter, std::uint64_t by) {
    path().count(counter, by);
}

} // namespace culvert::server
