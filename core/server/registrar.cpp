#include "server/registrar.hpp"

#include "io/await.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"
#include "server/loading.hpp"

namespace culvert::server {
namespace {

constexpr std::size_t largest_queue = 64 << 20;

std::size_t weight_of(const wire::message& request) {
    const auto* opening = std::get_if<wire::new_proxy>(&request);
    const auto* closing = std::get_if<wire::close_proxy>(&request);
    return sizeof request + (opening != nullptr ? opening->body.size() : 0) +
           (closing != nullptr ? closing->proxy_name.size() : 0);
}

wire::new_proxy_resp refusal_of(const shared_state& shared, std::string name,
                                const failure& cause) {
    name.resize(std::min(name.size(), longest_echo));
    auto error =
        shared.explain(cause, fmt::format("new proxy [{}] error", name)).substr(0, longest_echo);
    return {.proxy_name = std::move(name), .error = std::move(error)};
}

recipe recipe_for(const config::configuration& config,
                  std::shared_ptr<const culvert_value> definition, std::uint64_t revision) {
    const auto parts = session::proxy_parts(config.plugins(), value(definition.get()));
    std::ranges::for_each(parts, &plugin::provision::preload);
    return {std::move(definition), std::make_shared<plugin::provision>(*parts.front()), revision};
}

} // namespace

registrar::registrar(shared_state& shared, card_ptr owner, session::control& control)
    : shared_(&shared), owner_(std::move(owner)), control_(&control), challenger_(owner_) {}

void registrar::take(wire::message request) {
    const bool batches = owner_->terms.has(wire::extension::batches);
    const bool opens = std::holds_alternative<wire::new_proxy>(request);
    if (!opens && !std::holds_alternative<wire::close_proxy>(request) &&
        !(batches && std::holds_alternative<wire::batch>(request))) {
        return;
    }
    queued_bytes_ += weight_of(request);
    if (queued_bytes_ > largest_queue) {
        throw failure("too many proxies wait to be registered");
    }
    queue_.push_back({std::move(request), opens && batches ? ++requests_seen_ : 0});
    if (working_.size() == 0) {
        working_.spawn(work_through_queue());
    }
}

void registrar::for_each(const std::function<void(const public_proxy&)>& visit) const {
    for (const auto& [name, proxy] : proxies_) {
        if (proxy.open) {
            visit(*proxy.open);
        }
    }
}

io::task<> registrar::work_through_queue() {
    for (auto group = next_group(); !group.empty(); group = next_group()) {
        co_await prepare(group);
        co_await apply(std::move(group));
    }
}

/// One message, or a whole batch; nothing while a batch is incomplete.
std::vector<registrar::order> registrar::next_group() {
    const auto* batch =
        queue_.empty() ? nullptr : std::get_if<wire::batch>(&queue_.front().request);
    const auto size = 1 + (batch != nullptr ? std::size_t{batch->count} : 0);
    std::vector<order> group;
    for (const bool whole = queue_.size() >= size; whole && group.size() < size;
         queue_.pop_front()) {
        queued_bytes_ -= weight_of(queue_.front().request);
        group.push_back(std::move(queue_.front()));
    }
    return group;
}

/// Decodes the proxies, and loads their plugins off the loop. What fails here fails again in
/// `open`, which tells the client.
io::task<> registrar::prepare(std::vector<order>& group) const {
    const auto tools = shared_->setup.get();
    const auto& config = tools->configuration();
    for (auto& given : group) {
        const auto* opening = std::get_if<wire::new_proxy>(&given.request);
        if (opening == nullptr) {
            continue;
        }
        try {
            given.definition = config.proxy_from_wire(opening->body);
            given.decoded_under = tools->shared_configuration();
            auto parts = session::proxy_parts(config.plugins(), value(given.definition.get()));
            auto keep = tools->shared_configuration();
            co_await load_plugins(std::move(keep), std::move(parts));
        } catch (const failure& cause) {
            log::debug("[{}] {}", owner_->terms.run_id, cause.what());
        }
    }
}

io::task<> registrar::apply(std::vector<order> group) {
    std::vector<const order*> contested;
    {
        const io::listener_handover no_user_refused;
        for (const auto& given : group) {
            try {
                if (const auto* closing = std::get_if<wire::close_proxy>(&given.request)) {
                    close(closing->proxy_name);
                } else if (std::holds_alternative<wire::new_proxy>(given.request)) {
                    open(given);
                }
            } catch (const conflict&) {
                contested.push_back(&given);
            } catch (const failure& cause) {
                refuse(given, cause);
            }
        }
    }
    if (!contested.empty()) {
        // A proxy may want the port of a group that it has just been the last to leave.
        co_await shared_->routed_ports.close_unused();
    }
    for (const auto* given : contested) {
        try {
            std::function<void()> again = [&] { open(*given); };
            co_await challenger_.insist(std::move(again));
        } catch (const failure& cause) {
            refuse(*given, cause);
        }
    }
}

void registrar::open(const order& given) {
    const auto& body = std::get<wire::new_proxy>(given.request).body;
    const auto config = shared_->setup.get()->shared_configuration();
    const auto made_from = recipe_for(
        *config,
        given.decoded_under.lock() == config ? given.definition : config->proxy_from_wire(body),
        given.revision);
    const auto name = value(made_from.definition.get())["name"].text();
    auto claim =
        shared_->proxy_names.take(name, owner_, fmt::format("proxy [{}] already exists", name));

    auto& proxy = proxies_[name];
    try {
        proxy.open.emplace(*shared_, owner_, made_from, held_);
    } catch (const failure&) {
        proxies_.erase(name);
        throw;
    }
    proxy.body = body;
    proxy.revision = given.revision;
    proxy.name = std::move(claim);
    log::info("[{}] new proxy [{}] type [{}] success{}{}", owner_->terms.run_id, name,
              made_from.type->name, proxy.open->address().empty() ? "" : ", at ",
              proxy.open->address());
    control_->send(wire::new_proxy_resp{
        .proxy_name = name, .remote_addr = proxy.open->address().substr(0, longest_echo)});
}

void registrar::refuse(const order& given, const failure& cause) {
    const auto& request = std::get<wire::new_proxy>(given.request);
    const auto reply = refusal_of(*shared_, request.proxy_name, cause);
    log::warn("[{}] new proxy [{}] type [{:.64}] error: {}", owner_->terms.run_id, reply.proxy_name,
              request.proxy_type, cause.what());
    control_->send(reply);
}

void registrar::close(const std::string& name) {
    if (proxies_.erase(name) > 0) {
        log::info("[{}] close proxy [{}] success", owner_->terms.run_id, name);
    }
}

void registrar::revise(const config::changes& changed, session::aftermath& report) {
    const bool can_tell = owner_->terms.has(wire::extension::notices);
    const io::listener_handover no_user_refused;
    held_.reopening = true;
    const on_exit done([this] { held_.reopening = false; });
    for (auto next = proxies_.begin(); next != proxies_.end();) {
        const auto current = next++;
        auto& [name, proxy] = *current;
        if (!is_outdated(proxy, changed)) {
            continue;
        }
        const auto old_address = proxy.open ? proxy.open->address() : std::string();
        try {
            if (const auto address = reopen(proxy, report); address != old_address) {
                report.notes.push_back(fmt::format("proxy [{}] is now at {}", name, address));
                if (can_tell) {
                    control_->send(wire::new_proxy_resp{
                        .proxy_name = name, .remote_addr = address.substr(0, longest_echo)});
                }
            }
        } catch (const failure& cause) {
            log::warn("[{}] proxy [{}] is closed by the reload: {}", owner_->terms.run_id, name,
                      cause.what());
            report.refused.emplace(name, cause.what());
            if (can_tell) {
                control_->send(refusal_of(*shared_, name, cause));
                proxies_.erase(current);
            }
        }
    }
    if (can_tell) {
        control_->send(wire::reloaded{});
    }
}

bool registrar::is_outdated(const registered& proxy, const config::changes& changed) const {
    if (!proxy.open || !changed.plugins.removed.empty() ||
        changed.outdates(*proxy.open->made_from().type)) {
        return true;
    }
    const auto is_changed = [&](const char* key) { return changed.keys.contains(key); };
    return std::ranges::any_of(
               std::array{"bindAddr", "proxyBindAddr", "subDomainHost", "userConnTimeout"},
               is_changed) ||
           !proxy.open->has_only_allowed_ports(shared_->setup.get()->config());
}

/// Returns the new address. A proxy that a plugin's new version turns down stays on the old one.
std::string registrar::reopen(registered& proxy, session::aftermath& report) {
    const auto before = proxy.open ? proxy.open->made_from() : recipe();
    proxy.open.reset();
    const auto tools = shared_->setup.get();
    try {
        const auto& config = tools->configuration();
        auto fresh = recipe_for(config, config.proxy_from_wire(proxy.body), proxy.revision);
        return proxy.open.emplace(*shared_, owner_, std::move(fresh), held_).address();
    } catch (const failure& cause) {
        const auto* now =
            before.type ? tools->configuration().plugins().find(CULVERT_PROXY_ID, before.type->name)
                        : nullptr;
        if (now == nullptr || now->owner == before.type->owner) {
            throw;
        }
        auto address = proxy.open.emplace(*shared_, owner_, before, held_).address();
        report.notes.push_back(fmt::format("proxy [{}] stays on the old version of {}: {}",
                                           value(before.definition.get())["name"].text(),
                                           before.type->plugin_name(), cause.what()));
        return address;
    }
}

} // namespace culvert::server
