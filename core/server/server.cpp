#include "server/server.hpp"

#include "io/hand_over.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"
#include "io/socket.hpp"
#include "server/forwarding.hpp"
#include "server/link.hpp"

#include <culvert/abi/front.h>
#include <culvert/abi/transport.h>

namespace culvert::server {
namespace {

void warn_if_anonymous(const session::setup& tools) {
    if (!tools.auth()->is_anonymous()) {
        return;
    }
    if (tools.config()["auth"]["allowAnonymous"].boolean()) {
        log::warn("auth.allowAnonymous is set and there are no credentials: anyone may open ports "
                  "on this server");
    } else {
        log::warn(
            "there are no credentials, so only clients on loopback are admitted: set auth.token");
    }
}

/// Now, rather than by refusing every proxy.
void check_proxy_address(value config) {
    try {
        if (const auto host = config["proxyBindAddr"].text(); !host.empty()) {
            const io::listener trial({.host = host}, {});
        }
    } catch (const failure& cause) {
        throw failure(fmt::format("proxyBindAddr: {}", cause.what()));
    }
}

void for_each_proxy(link& on, const std::function<void(const public_proxy&)>& visit) {
    if (const auto* proxies = on.client() != nullptr ? on.client()->proxies() : nullptr) {
        proxies->for_each(visit);
    }
}

} // namespace

server::server(const std::shared_ptr<const session::setup>& setup, io::loop_pool& loops)
    : shared_(std::make_unique<shared_state>(setup)),
      published_routes_(publish(shared_->public_routes)), loops_(&loops) {
    check_proxy_address(setup->config());
    listen_where_missing(*setup);
    warn_if_anonymous(*setup);
    log::info("frps started successfully");
}

server::~server() = default;

void server::listen_where_missing(const session::setup& tools) {
    const auto config = tools.config();
    for (const auto* provided : session::listeners_in(tools.configuration())) {
        if (listeners_.contains(provided->name)) {
            continue;
        }
        const auto transport = std::make_shared<const plugin::provision>(*provided);
        const stream_handler on_accept = [this, transport](stream connection) {
            deal(std::move(connection), transport);
        };
        auto listener = receive_streams(on_accept, [&](culvert_on_stream deliver, void* context) {
            return checked(transport->table<culvert_transport>().listen, config.raw(), deliver,
                           context);
        });
        listeners_.emplace(transport->name, listening{*transport, std::move(listener)});
        const auto port = config.at_path(transport->listens_if).integer<std::uint16_t>();
        log::info("frps {} listen on {}", transport->name,
                  host_and_port(config["bindAddr"].text(), port));
    }
    if (listeners_.empty()) {
        throw failure("no transport plugin is there to listen for clients");
    }
    open_missing_fronts(tools);
}

void server::open_missing_fronts(const session::setup& tools) {
    for (const auto* front : session::fronts_in(tools.configuration())) {
        if (!fronts_.contains(front->name)) {
            handle opened(checked(front->table<culvert_front>().open, tools.config().raw()));
            fronts_.emplace(front->name, listening{*front, std::move(opened)});
        }
    }
}

/// Closes the transports' listeners, and returns the fronts still open.
server::listener_table server::remove_outdated(const config::changes& changed) {
    const auto is_outdated = [&](const auto& each) {
        return changed.connection || changed.outdates(each.second.provided);
    };
    std::erase_if(listeners_, is_outdated);
    const bool all =
        changed.keys.contains("proxyBindAddr") || changed.keys.contains("subDomainHost");
    listener_table outgoing;
    for (auto next = fronts_.begin(); next != fronts_.end();) {
        if (const auto current = next++; all || is_outdated(*current)) {
            outgoing.insert(fronts_.extract(current));
        }
    }
    return outgoing;
}

/// A front could not be opened again if its files have been spoilt. So those that are `outgoing`
/// stay until their successors are open, unless they may be in the way.
void server::listen_in_place_of(listener_table& outgoing, const session::setup& tools) {
    try {
        listen_where_missing(tools);
    } catch (const failure& cause) {
        if (!std::string_view(cause.what()).ends_with(io::error_text(EADDRINUSE))) {
            throw;
        }
        outgoing.clear();
        listen_where_missing(tools);
    }
}

void server::deal(stream connection, const transport_ptr& transport) {
    // Any other stream would have to be relayed, so its transport has chosen the loop.
    const bool can_move = io::socket::from(connection.raw()) != nullptr;
    auto& there = can_move ? io::loop_pool::next_or_current() : io::loop::current();
    io::hand_over(
        std::move(connection), there, [this, transport, serial = ++accepted_](stream arrived) {
            io::loop::current().tasks().spawn(serve(std::move(arrived), transport, serial));
        });
}

server::link_set& server::links_here() {
    const std::scoped_lock guard(links_lock_);
    return links_[&io::loop::current()];
}

io::task<> server::serve(stream connection, transport_ptr transport, std::uint64_t serial) {
    link served(*shared_, serial);
    auto& neighbours = links_here();
    neighbours.insert(&served);
    const on_exit leave([&] { neighbours.erase(&served); });
    co_await served.run(std::move(connection), *transport);
}

void server::reload(std::shared_ptr<const session::setup> fresh, const config::changes& changed) {
    check_proxy_address(fresh->config());
    const io::listener_handover no_client_refused;
    auto outgoing = remove_outdated(changed);
    try {
        listen_in_place_of(outgoing, *fresh);
    } catch (const failure&) {
        remove_outdated(changed);
        fronts_.merge(outgoing);
        listen_where_missing(*shared_->setup.get());
        throw;
    }
    if (fresh->auth() != shared_->setup.get()->auth() ||
        changed.keys.contains("auth.allowAnonymous")) {
        warn_if_anonymous(*fresh);
    }
    shared_->setup.replace(std::move(fresh));
    shared_->message_takers.revise(changed);
    last_changes_ = std::make_shared<config::changes>(changed);
}

io::task<session::aftermath> server::settle() {
    for (auto* there : loops_->all()) {
        std::function<void(io::ticket)> move_ports = [this](const io::ticket&) {
            shared_->routed_ports.follow(shared_->setup.get()->config());
        };
        co_await io::visit(*there, std::move(move_ports));
    }
    const auto report = std::make_shared<session::aftermath>();
    std::function<void(link&)> revise = [report, changed = last_changes_](link& each) {
        if (auto* client = each.client()) {
            client->revise(*changed, *report);
        }
    };
    co_await for_each_link(std::move(revise));
    co_return std::move(*report);
}

io::task<std::vector<session::proxy_status>> server::status() {
    const auto all = std::make_shared<std::vector<session::proxy_status>>();
    std::function<void(link&)> collect = [all](link& each) {
        for_each_proxy(each, [&](const public_proxy& proxy) {
            const auto& [definition, type, revision] = proxy.made_from();
            all->push_back({.name = value(definition.get())["name"].text(),
                            .type = type->name,
                            .status = "running",
                            .remote_address = proxy.address(),
                            .counters = proxy.path().named_counts()});
        });
    };
    co_await for_each_link(std::move(collect));
    std::ranges::sort(*all, {}, &session::proxy_status::name);
    co_return std::move(*all);
}

void server::drain() {
    listeners_.clear();
    fronts_.clear();
    io::loop::current().tasks().spawn(for_each_link(&link::drain));
}

void server::report_traffic() {
    io::loop::current().tasks().spawn(for_each_link([](link& each) {
        for_each_proxy(each, [](const public_proxy& proxy) { proxy.path().report_traffic(); });
    }));
}

io::task<> server::for_each_link(std::function<void(link&)> visit) {
    for (auto* there : loops_->all()) {
        std::function<void(io::ticket)> errand = [this, visit](const io::ticket&) {
            for (auto* each : links_here()) {
                visit(*each);
            }
        };
        co_await io::visit(*there, std::move(errand));
    }
}

} // namespace culvert::server
