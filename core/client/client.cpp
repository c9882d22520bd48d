#include "client/client.hpp"

#include "client/backoff.hpp"
#include "client/connector.hpp"
#include "io/log.hpp"

#include <fmt/format.h>

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

constexpr auto shortest_pause = 400ms;
constexpr auto longest_pause = 20s;

/// A session that ends sooner counts as a failed attempt, so that a loop of them slows down.
constexpr auto healthy_session = 1s;

std::shared_ptr<const service_table>
make_services(const std::shared_ptr<const session::setup>& tools) {
    auto services = std::make_shared<service_table>();
    std::vector<std::string_view> names;
    for (const auto definition : tools->config()["proxies"].elements()) {
        auto service = std::make_shared<local_service>(tools, definition);
        names.emplace_back(service->name());
        services->emplace(service->wire_name(), service);
    }
    if (!names.empty()) {
        log::info("proxy added: [{}]", fmt::join(names, " "));
    }
    return services;
}

} // namespace

client::client(std::shared_ptr<const session::setup> tools, io::loop_pool& loops,
               std::function<void(std::string_view)> on_give_up)
    : tools_(std::move(tools)), loops_(&loops), on_give_up_(std::move(on_give_up)) {
    // Now, so that a bad certificate file stops the start and is not retried for ever.
    std::ignore = tools_->security_for(transport_of(*tools_));
    std::ignore = tools_->multiplexing_for(transport_of(*tools_));
    services_ = make_services(tools_);
    tasks_.spawn(stay_connected());
}

io::task<> client::stay_connected() {
    backoff pauses(shortest_pause, longest_pause);
    while (true) {
        try {
            log::debug("try to connect to server...");
            auto made = co_await log_in(*tools_, run_id_);
            ever_logged_in_ = true;
            run_id_ = made.terms.run_id;
            log::info("[{}] login to server success, get run id [{}]", run_id_, run_id_);

            const auto began = io::clock::now();
            session_.emplace(tools_, services_, std::move(made), *loops_);
            co_await session_->run();
            if (io::clock::now() - began >= healthy_session) {
                pauses.reset();
            }
        } catch (const failure& cause) {
            log::warn("connect to server error: {}", cause.what());
            if (gives_up_on(cause)) {
                on_give_up_(fmt::format("login to the server failed: {}", cause.what()));
                co_return;
            }
        }
        session_.reset();
        co_await io::sleep(pauses.next());
    }
}

/// Only ever at first: later, nobody may be there to start the client again.
bool client::gives_up_on(const failure& cause) const {
    const auto chosen = tools_->config()["loginFailExit"];
    const bool by_default = dynamic_cast<const session::refused*>(&cause) != nullptr;
    return !ever_logged_in_ && (chosen.present() ? chosen.boolean() : by_default);
}

void client::drain() {
    tasks_.cancel();
    if (session_) {
        session_->end("the client is shutting down", CULVERT_FINISH);
        session_.reset();
    }
}

void client::report_traffic() {
    for (const auto& [name, service] : *services_) {
        service->path().report_traffic();
    }
}

} // namespace culvert::client
