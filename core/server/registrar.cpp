#include "server/registrar.hpp"

#include "io/log.hpp"

namespace culvert::server {
namespace {

constexpr std::size_t largest_queue = 64 << 20;

/// Longer than any valid name, and short enough that two fit in a reply with every byte escaped.
constexpr std::size_t longest_echo = 768;

std::size_t weight_of(const wire::message& request) {
    const auto* opening = std::get_if<wire::new_proxy>(&request);
    return sizeof request +
           (opening != nullptr ? opening->body : std::get<wire::close_proxy>(request).proxy_name)
               .size();
}

} // namespace

registrar::registrar(shared_state& shared, card_ptr owner, session::control& control)
    : shared_(&shared), owner_(std::move(owner)), control_(&control), challenger_(owner_) {}

void registrar::take(wire::message request) {
    queued_bytes_ += weight_of(request);
    if (queued_bytes_ > largest_queue) {
        throw failure("too many proxies wait to be registered");
    }
    queue_.push_back(std::move(request));
    if (working_.size() == 0) {
        working_.spawn(work_through_queue());
    }
}

void registrar::for_each_path(const std::function<void(const session::proxy_path&)>& visit) const {
    for (const auto& [name, proxy] : proxies_) {
        visit(proxy.path());
    }
}

io::task<> registrar::work_through_queue() {
    while (!queue_.empty()) {
        const auto request = std::move(queue_.front());
        queue_.pop_front();
        queued_bytes_ -= weight_of(request);
        if (const auto* opening = std::get_if<wire::new_proxy>(&request)) {
            co_await open(*opening);
        } else {
            close(std::get<wire::close_proxy>(request).proxy_name);
        }
    }
}

io::task<> registrar::open(const wire::new_proxy& request) {
    wire::new_proxy_resp reply{.proxy_name = request.proxy_name.substr(0, longest_echo)};
    try {
        const auto definition = shared_->setup->configuration().proxy_from_wire(request.body);
        const auto name = value(definition.get())["name"].text();
        std::function<void()> take = [&] {
            const auto [place, added] =
                proxies_.try_emplace(name, *shared_, owner_, value(definition.get()), ports_held_);
            if (!added) {
                throw failure(fmt::format("proxy [{}] already exists", name));
            }
            reply.remote_addr = place->second.address();
        };
        co_await challenger_.insist(std::move(take));
        log::info("[{}] new proxy [{}] type [{}] success, at {}", owner_->terms.run_id, name,
                  value(definition.get())["type"].text(), reply.remote_addr);
    } catch (const failure& cause) {
        log::warn("[{}] new proxy [{}] type [{:.64}] error: {}", owner_->terms.run_id,
                  reply.proxy_name, request.proxy_type, cause.what());
        reply.error = shared_->explain(cause, fmt::format("new proxy [{}] error", reply.proxy_name))
                          .substr(0, longest_echo);
    }
    control_->send(reply);
}

void registrar::close(const std::string& name) {
    if (proxies_.erase(name) > 0) {
        log::info("[{}] close proxy [{}] success", owner_->terms.run_id, name);
    }
}

} // namespace culvert::server
