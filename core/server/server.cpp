#include "server/server.hpp"

#include "io/hand_over.hpp"
#include "io/log.hpp"
#include "server/link.hpp"

#include <culvert/abi/transport.h>

namespace culvert::server {

server::server(std::shared_ptr<const session::setup> setup, io::loop_pool& loops)
    : shared_(std::make_unique<shared_state>()), loops_(&loops) {
    shared_->setup = std::move(setup);
    const auto& tools = *shared_->setup;
    for (const auto* transport : tools.configuration().plugins().all(CULVERT_TRANSPORT_ID)) {
        if (transport->listens_if.empty() ||
            tools.config().at_path(transport->listens_if).boolean()) {
            listen(*transport);
        }
    }
    if (listeners_.empty()) {
        throw failure("no transport plugin is there to listen for clients");
    }
    if (tools.auth().is_anonymous()) {
        if (tools.config()["auth"]["allowAnonymous"].boolean()) {
            log::warn("auth.allowAnonymous is set and there are no credentials: anyone may open "
                      "ports on this server");
        } else {
            log::warn("there are no credentials, so only clients on loopback are admitted: set "
                      "auth.token");
        }
    }
    log::info("frps started successfully");
}

server::~server() = default;

void server::listen(const plugin::provision& transport) {
    const auto& tools = *shared_->setup;
    // Now, so that a bad certificate stops the start and not the first client.
    std::ignore = tools.security_for(transport);
    std::ignore = tools.multiplexing_for(transport);
    const stream_handler on_accept = [this, &transport](stream connection) {
        deal(std::move(connection), transport);
    };
    listeners_.push_back(receive_streams(on_accept, [&](culvert_on_stream deliver, void* context) {
        return checked(transport.table<culvert_transport>().listen, tools.config().raw(), deliver,
                       context);
    }));
    const auto port = tools.config().at_path(transport.listens_if).integer<std::uint16_t>();
    log::info("frps {} listen on {}", transport.name,
              host_and_port(tools.config()["bindAddr"].text(), port));
}

void server::deal(stream connection, const plugin::provision& transport) {
    // A carrier cannot cross to another loop.
    auto& there = connection.is_carrier() ? io::loop::current() : loops_->next();
    io::hand_over(
        std::move(connection), there,
        [this, &transport, serial = ++accepted_, &neighbours = links_[&there]](stream arrived) {
            io::loop::current().tasks().spawn(
                serve(std::move(arrived), transport, serial, neighbours));
        });
}

io::task<> server::serve(stream connection, const plugin::provision& transport,
                         std::uint64_t serial, link_set& neighbours) {
    link served(*shared_, serial);
    neighbours.insert(&served);
    const on_exit leave([&] { neighbours.erase(&served); });
    co_await served.run(std::move(connection), transport);
}

void server::drain() {
    listeners_.clear();
    for_each_link(&link::drain);
}

void server::report_traffic() {
    for_each_link(&link::report_traffic);
}

void server::for_each_link(const std::function<void(link&)>& visit) {
    for (auto& [there, links] : links_) {
        there->post([visit, &here = links] {
            for (auto* each : here) {
                visit(*each);
            }
        });
    }
}

} // namespace culvert::server
