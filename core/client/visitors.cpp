#include "client/visitors.hpp"

#include "io/listener.hpp"

#include <fmt/core.h>

namespace culvert::client {
namespace {

constexpr std::chrono::seconds first_reopening{1};
constexpr std::chrono::seconds latest_reopening{30};

} // namespace

visitors::~visitors() {
    for (const auto& [name, each] : running_) {
        each->close();
    }
}

visitor_table visitors::make(const session::setup& fresh,
                             const std::vector<std::string>& kept) const {
    visitor_table made;
    for (const auto definition : fresh.config()["visitors"].elements()) {
        auto name = definition["name"].text();
        auto visitor =
            std::ranges::binary_search(kept, name)
                ? running_.at(name)
                : std::make_shared<local_visitor>(*tools_, server_, running_, fresh, definition);
        made.emplace(std::move(name), std::move(visitor));
    }
    return made;
}

void visitors::follow(visitor_table made) {
    const io::listener_handover no_user_refused;
    for (const auto& [name, each] : std::exchange(running_, std::move(made))) {
        if (!running_.contains(name) || running_.at(name) != each) {
            each->close();
        }
    }
    pause_ = first_reopening;
    open_missing();
}

void visitors::open_missing() {
    const auto tools = tools_->get();
    bool all_open = true;
    for (const auto definition : tools->config()["visitors"].elements()) {
        const auto found = running_.find(definition["name"].text());
        if (found != running_.end() && !found->second->is_open()) {
            found->second->open(definition, tools->config());
            all_open = all_open && found->second->is_open();
        }
    }
    if (all_open) {
        retry_.cancel();
    } else {
        retry_.start(std::exchange(pause_, std::min(2 * pause_, latest_reopening)));
    }
}

void visitors::for_each(const std::function<void(const local_visitor&)>& visit) const {
    for (const auto& [name, each] : running_) {
        visit(*each);
    }
}

std::vector<std::string> visitors::complaints() const {
    std::vector<std::string> lines;
    for (const auto& [name, each] : running_) {
        if (!each->is_open()) {
            lines.push_back(
                fmt::format("visitor [{}] has not started: {}", name, each->complaint()));
        }
    }
    return lines;
}

} // namespace culvert::client
