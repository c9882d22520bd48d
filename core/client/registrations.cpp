#include "client/registrations.hpp"

#include "io/log.hpp"

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

constexpr auto registration_patience = 20s;
constexpr auto first_retry = 1s;
constexpr auto latest_retry = 30s;

/// How long users of a closed proxy may still be on their way.
constexpr auto straggler_patience = 2s;

} // namespace

void registrations::follow(const service_table& wanted) {
    const bool batches = terms_->has(wire::extension::batches);
    std::vector<std::string> closing;
    for (auto& [name, proxy] : proxies_) {
        const auto successor = wanted.find(name);
        if (successor == wanted.end() ||
            successor->second->request().body != proxy.service->request().body ||
            (successor->second != proxy.service && batches && proxy.service->keeps_work())) {
            closing.push_back(name);
        } else if (successor->second != proxy.service) {
            proxy.service = successor->second;
            listed_->list(proxy.revision, proxy.service);
        }
    }
    const auto opening = wanted.size() - (proxies_.size() - closing.size());
    if (!closing.empty() && opening > 0 && batches) {
        control_->send(wire::batch{.count = static_cast<std::uint32_t>(closing.size() + opening)});
    }
    for (const auto& name : closing) {
        close(name);
    }
    for (const auto& [name, service] : wanted) {
        if (!proxies_.contains(name)) {
            // frps does not say which definition a user is for, and the two may differ in their
            // layers. So, like frpc, we take none until it has answered.
            open(service, batches || !std::ranges::binary_search(closing, name));
        }
    }
}

void registrations::shrink_to(const service_table& wanted) {
    auto kept = wanted;
    std::erase_if(kept, [&](const auto& each) {
        const auto present = proxies_.find(each.first);
        return present == proxies_.end() ||
               present->second.service->request().body != each.second->request().body;
    });
    follow(kept);
}

void registrations::add(const std::shared_ptr<local_service>& service) {
    if (!proxies_.contains(service->name())) {
        open(service, true);
    }
}

void registrations::withdraw(const std::string& name) {
    if (proxies_.contains(name)) {
        close(name);
    }
}

void registrations::open(const std::shared_ptr<local_service>& service, bool serves_at_once) {
    auto& proxy = proxies_[service->name()];
    proxy.service = service;
    proxy.revision = requests_sent_ + 1;
    if (serves_at_once) {
        listed_->list(proxy.revision, service);
    }
    proxy.keeping.spawn(keep_registered(proxy));
}

void registrations::close(const std::string& name) {
    const auto closed = proxies_.extract(name);
    const auto& wire_name = closed.mapped().service->wire_name();
    control_->send(wire::close_proxy{.proxy_name = wire_name});
    if (terms_->has(wire::extension::batches)) {
        retiring_.spawn(unlist_later(wire_name, closed.mapped().revision));
    } else {
        listed_->unlist(wire_name, closed.mapped().revision);
    }
}

io::task<> registrations::unlist_later(std::string wire_name, std::uint64_t revision) {
    co_await io::sleep(straggler_patience);
    listed_->unlist(wire_name, revision);
}

void registrations::retry_refused() {
    for (auto& [name, proxy] : proxies_) {
        if (proxy.answer && !proxy.answer->error.empty()) {
            proxy.keeping.cancel();
            proxy.keeping.spawn(keep_registered(proxy));
        }
    }
}

/// Listens even when no answer is due: a server that reloads may move or close a proxy.
io::task<> registrations::keep_registered(registration& proxy) {
    std::chrono::seconds pause = first_retry;
    ask(proxy);
    while (true) {
        auto next_word = control_->reply_about<wire::new_proxy_resp>(proxy.service->wire_name());
        const bool running = proxy.answer && proxy.answer->error.empty();
        try {
            if (running) {
                pause = first_retry;
                record(proxy, co_await std::move(next_word));
            } else {
                const auto limit = proxy.answer
                                       ? std::exchange(pause, std::min(2 * pause, latest_retry))
                                       : registration_patience;
                record(proxy,
                       co_await std::move(next_word).within(limit, "the server does not answer"));
            }
        } catch (const io::timed_out& cause) {
            if (!proxy.answer) {
                log::warn("[{}] [{}] start error: {}", terms_->run_id, proxy.service->name(),
                          cause.what());
            }
            // An earlier request may have succeeded after all, and this one would collide with it.
            if (!proxy.answer || proxy.answer->error.ends_with("already exists")) {
                control_->send(wire::close_proxy{.proxy_name = proxy.service->wire_name()});
            }
            ask(proxy);
        }
    }
}

void registrations::ask(registration& proxy) {
    ++requests_sent_;
    proxy.answer.reset();
    control_->send(proxy.service->request());
}

void registrations::record(registration& proxy, wire::new_proxy_resp answer) const {
    const auto& name = proxy.service->name();
    if (answer.error.empty()) {
        listed_->list(proxy.revision, proxy.service);
        log::info("[{}] [{}] start proxy success{}{}", terms_->run_id, name,
                  answer.remote_addr.empty() ? "" : ", at ", answer.remote_addr);
    } else {
        log::warn("[{}] [{}] start error: {}", terms_->run_id, name, answer.error);
    }
    proxy.answer = std::move(answer);
}

bool registrations::all_answered() const {
    return std::ranges::all_of(proxies_,
                               [](const auto& each) { return each.second.answer.has_value(); });
}

std::map<std::string, std::string> registrations::refusals() const {
    std::map<std::string, std::string> refused;
    for (const auto& [name, proxy] : proxies_) {
        if (proxy.answer && !proxy.answer->error.empty()) {
            refused.emplace(name, proxy.answer->error);
        }
    }
    return refused;
}

session::proxy_status registrations::status_of(const std::string& name) const {
    if (!proxies_.contains(name)) {
        return {.status = "new"};
    }
    const auto& answer = proxies_.at(name).answer;
    if (!answer) {
        return {.status = "wait start"};
    }
    return {.status = answer->error.empty() ? "running" : "start error",
            .error = answer->error,
            .remote_address = answer->remote_addr};
}

} // namespace culvert::client
