#include "client/client.hpp"

#include "client/backoff.hpp"
#include "client/connector.hpp"
#include "io/log_list.hpp"

#include <charconv>

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

constexpr auto shortest_pause = 400ms;
constexpr auto longest_pause = 8s;

/// A session that ends sooner counts as a failed attempt, so that a loop of them slows down.
constexpr auto healthy_session = 1s;

constexpr auto longest_overlap = 1s;

/// Longer than a probe of the server's takes.
constexpr auto settle_patience = 5s;
constexpr auto first_probe_patience = 1s;
constexpr auto settle_poll_interval = 2ms;

/// A server that says ":port" means its own host.
std::string on_host(const std::string& host, const std::string& announced) {
    std::uint16_t port = 0;
    if (announced.starts_with(':')) {
        std::from_chars(announced.data() + 1, announced.data() + announced.size(), port);
    }
    return port != 0 ? host_and_port(host, port) : announced;
}

std::map<std::string, std::string> requests_of(const service_table& services) {
    std::map<std::string, std::string> bodies;
    for (const auto& [name, service] : services) {
        bodies.emplace(name, service->request().body);
    }
    return bodies;
}

} // namespace

client::client(std::shared_ptr<const session::setup> tools, io::loop_pool& loops,
               std::function<void(std::string_view)> on_give_up)
    : tools_(std::move(tools)), loops_(&loops), on_give_up_(std::move(on_give_up)),
      services_(make_services(*tools_.get(), {})) {
    io::use_resolver(make_resolver(tools_.get()->configuration()));
    log::list("proxy added", std::views::keys(services_));
    health_.follow(tools_.get()->config()["proxies"], {}, {});
    visitors_.follow(visitors_.make(*tools_.get(), {}));
    tasks_.spawn(stay_connected());
}

client::~client() {
    uplink_->close();
    io::use_resolver(nullptr);
}

service_table client::make_services(const session::setup& fresh,
                                    const std::vector<std::string>& kept) const {
    service_table made;
    for (const auto definition : fresh.config()["proxies"].elements()) {
        auto name = definition["name"].text();
        auto service = std::ranges::binary_search(kept, name)
                           ? services_.at(name)
                           : std::make_shared<local_service>(tools_, uplink_, fresh, definition);
        made.emplace(std::move(name), std::move(service));
    }
    return made;
}

service_table client::healthy_services() const {
    auto healthy = services_;
    std::erase_if(healthy, [&](const auto& each) { return !health_.allows(each.first); });
    return healthy;
}

void client::on_health_change(const std::string& name) {
    if (!health_.allows(name)) {
        for (auto* each : {session_.get(), previous_.get()}) {
            if (each != nullptr) {
                each->proxies().withdraw(name);
            }
        }
    } else if (session_) {
        session_->proxies().add(services_.at(name));
    } else if (const auto known = previous_requests_.find(name);
               previous_ && known != previous_requests_.end() &&
               known->second == services_.at(name)->request().body) {
        previous_->proxies().add(services_.at(name));
    }
}

io::task<> client::stay_connected() {
    backoff pauses(shortest_pause, longest_pause);
    last_error_.clear();
    while (true) {
        bool at_once = false;
        try {
            log::debug("try to connect to server...");
            auto made = co_await log_in(tools_.get(), last_session_);
            server_host_ = tools_.get()->destinations().at(made.destination)->server.host;
            ever_logged_in_ = true;
            may_give_up_ = false;
            const bool same_run_id =
                std::exchange(last_session_.run_id, made.terms.run_id) == made.terms.run_id;
            log::info("[{0}] login to server success, get run id [{0}]", made.terms.run_id);

            const auto began = io::clock::now();
            // Its own server ends the old session behind the last user. Another cannot.
            previous_deadline_.start(same_run_id ? longest_overlap : 0s);
            session_ = std::make_unique<server_session>(
                tools_.get(), std::move(made), *loops_,
                [this](const wire::foreign& message) { uplink_->deliver(message); });
            session_->proxies().follow(healthy_services());
            uplink_->on_login();
            const auto how = co_await session_->over();
            last_session_.carries_connections = how == CULVERT_FINISH;
            last_error_ = "the session has ended";
            if (io::clock::now() - began >= healthy_session) {
                pauses.reset();
                at_once = how == CULVERT_FINISH;
            }
        } catch (const failure& cause) {
            last_error_ = cause.what();
            log::warn("connect to server error: {}", cause.what());
            if (dynamic_cast<const turned_away*>(&cause) != nullptr) {
                leave_previous(); // It may be what holds our client id.
            }
            if (gives_up_on(cause)) {
                on_give_up_(fmt::format("login to the server failed: {}", cause.what()));
                co_return;
            }
        }
        session_.reset();
        co_await io::sleep(at_once ? 0ms : pauses.next());
    }
}

/// Only as it starts: later, nobody may be there to start the client again.
bool client::gives_up_on(const failure& cause) const {
    const auto tools = tools_.get();
    const auto chosen = tools->config()["loginFailExit"];
    const bool by_default = dynamic_cast<const session::refused*>(&cause) != nullptr;
    return may_give_up_ && (chosen.present() ? chosen.boolean() : by_default);
}

void client::reload(std::shared_ptr<const session::setup> fresh, const config::changes& changed) {
    // The user's name is part of every proxy's name on the server.
    const auto kept = [&](const config::name_changes& names) {
        return changed.keys.contains("user") ? std::vector<std::string>() : names.kept;
    };
    auto made = make_services(*fresh, kept(changed.proxies));
    auto visiting = visitors_.make(*fresh, kept(changed.visitors));
    io::use_resolver(make_resolver(fresh->configuration()));
    const bool anew = needs_login(changed) || !session_;
    if (anew && session_) {
        previous_requests_ = requests_of(services_);
    }
    health_.follow(fresh->config()["proxies"], changed.proxies.kept, services_);
    for (const auto& [name, service] : std::exchange(services_, std::move(made))) {
        if (!services_.contains(name) || services_.at(name) != service) {
            service->retire();
        }
    }
    tools_.replace(fresh);
    may_give_up_ = false;
    log::list("proxy removed", changed.proxies.removed);
    log::list("proxy changed", changed.proxies.changed);
    log::list("proxy added", changed.proxies.added);
    if (changed.keys.contains("user")) {
        last_session_.run_id.clear(); // It belongs to the user.
    }
    if (anew) {
        log_in_anew();
    } else {
        session_->use(std::move(fresh));
        session_->proxies().follow(healthy_services());
        session_->proxies().retry_refused();
    }
    log::list("visitor removed", changed.visitors.removed);
    visitors_.follow(std::move(visiting));
}

io::task<session::aftermath> client::settle() {
    const auto is_settled = [&] {
        return session_ ? session_->proxies().all_answered() : !last_error_.empty();
    };
    const auto began = io::clock::now();
    while ((!is_settled() && io::clock::now() < began + settle_patience) ||
           (!health_.all_probed() && io::clock::now() < began + first_probe_patience)) {
        co_await io::sleep(settle_poll_interval);
    }
    session::aftermath after{.notes = health_.notes()};
    std::ranges::move(visitors_.complaints(), std::back_inserter(after.notes));
    if (!is_settled()) {
        after.notes.emplace_back("the server has not answered yet");
    } else if (!session_) {
        after.notes.push_back(fmt::format(
            "not logged in{}, and still trying: {}",
            previous_ ? " with the new keys (the old session stays)" : "", last_error_));
    }
    if (session_) {
        after.refused = session_->proxies().refusals();
    }
    co_return after;
}

bool client::needs_login(const config::changes& changed) const {
    const auto tools = tools_.get();
    const auto is_changed = [&](const auto& key) { return changed.keys.contains(key); };
    return changed.connection ||
           std::ranges::any_of(session::connection_parts(CULVERT_CLIENT, tools->configuration()),
                               [&](const auto* part) {
                                   return changed.reconfigured.contains(part->plugin_name()) ||
                                          std::ranges::any_of(part->reads, is_changed);
                               });
}

io::task<std::vector<session::proxy_status>> client::status() {
    std::vector<session::proxy_status> all;
    if (!ever_logged_in_) {
        co_return all; // As in frp.
    }
    for (const auto& [name, service] : services_) {
        auto& each = all.emplace_back(status_of(name));
        each.name = name;
        each.type = service->request().proxy_type;
        each.local_address = service->local_address();
        each.counters = service->path().named_counts();
        each.remote_address = on_host(server_host_, each.remote_address);
    }
    visitors_.for_each([&](const local_visitor& each) { all.push_back(each.status()); });
    co_return all;
}

session::proxy_status client::status_of(const std::string& name) const {
    if (auto complaint = health_.complaint(name); !complaint.empty()) {
        return {.status = "check failed", .error = std::move(complaint)};
    }
    return serving() != nullptr ? serving()->proxies().status_of(name)
                                : session::proxy_status{.status = "new", .error = last_error_};
}

void client::log_in_anew() {
    tasks_.cancel();
    if (session_) {
        leave_previous();
        previous_ = std::move(session_);
        last_session_.carries_connections = true;
        seeing_off_.spawn(see_off_previous());
    }
    if (previous_) {
        previous_deadline_.cancel();
        previous_->proxies().shrink_to(healthy_services());
    }
    tasks_.spawn(stay_connected());
}

io::task<> client::see_off_previous() {
    co_await previous_->over();
    previous_.reset();
}

/// Its relays go on, and keep its connection until the last of them ends.
void client::leave_previous() {
    seeing_off_.cancel();
    if (previous_) {
        previous_->end("a new session has taken over", CULVERT_FINISH);
        previous_.reset();
    }
}

void client::drain() {
    health_.stop();
    visitors_.follow({});
    uplink_->close();
    tasks_.cancel();
    seeing_off_.cancel();
    previous_deadline_.cancel();
    for (auto* each : {&session_, &previous_}) {
        if (const auto leaving = std::move(*each)) {
            leaving->end("the client is shutting down", CULVERT_FINISH);
        }
    }
}

void client::report_traffic() {
    for (const auto& [name, service] : services_) {
        service->path().report_traffic();
    }
    visitors_.for_each([](const local_visitor& each) { each.path().report_traffic(); });
}

} // namespace culvert::client
