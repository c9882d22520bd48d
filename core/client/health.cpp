#include "client/health.hpp"

#include "client/health_probe.hpp"
#include "io/log.hpp"

namespace culvert::client {

class health_checks::monitor : pinned {
public:
    monitor(health_checks& owner, value proxy, bool presumed_well)
        : owner_(&owner), name_(proxy["name"].text()), probe_(proxy),
          interval_(proxy["healthCheck"]["intervalSeconds"].integer()),
          max_failed_(proxy["healthCheck"]["maxFailed"].integer()), is_well_(presumed_well) {
        running_.spawn(keep_probing());
    }

    [[nodiscard]] bool is_well() const noexcept { return is_well_; }
    [[nodiscard]] bool was_probed() const noexcept { return was_probed_; }
    [[nodiscard]] std::string complaint() const { return is_well_ ? "" : last_failure_; }

private:
    io::task<> keep_probing() {
        // Even the first result must come from the loop, and not from inside a reload.
        for (std::chrono::seconds pause{};; pause = interval_) {
            co_await io::sleep(pause);
            bool passed = false;
            try {
                co_await probe_.run();
                passed = true;
            } catch (const failure& cause) {
                last_failure_ = cause.what();
                log::warn("[{}] do one health check failed: {}", name_, last_failure_);
            }
            record(passed);
        }
    }

    void record(bool passed) {
        const bool is_first = !std::exchange(was_probed_, true);
        failures_ = passed ? 0 : failures_ + 1;
        const bool was_well = is_well_;
        is_well_ = passed || (was_well && !is_first && failures_ < max_failed_);
        if (is_well_ == was_well && !(passed && is_first)) {
            return;
        }
        const std::string_view outcome = is_well_ ? "success" : "failed";
        log::write(is_well_ ? CULVERT_INFO : CULVERT_WARN,
                   fmt::format("[{}] health check status change to {}", name_, outcome));
        owner_->on_change_(name_);
        log::info("[{}] health check {}", name_, outcome);
    }

    health_checks* owner_;
    std::string name_;
    health_probe probe_;
    std::chrono::seconds interval_;
    std::int64_t max_failed_;
    std::int64_t failures_ = 0; ///< In a row.
    std::string last_failure_;
    bool is_well_;
    bool was_probed_ = false;
    io::scope running_;
};

health_checks::health_checks(std::function<void(const std::string&)> on_change)
    : on_change_(std::move(on_change)) {}

health_checks::~health_checks() = default;

void health_checks::follow(value proxies, const std::vector<std::string>& kept,
                           const service_table& earlier) {
    decltype(monitors_) wanted;
    for (const auto proxy : proxies.elements()) {
        if (proxy["healthCheck"]["type"].text().empty()) {
            continue;
        }
        const auto name = proxy["name"].text();
        if (std::ranges::binary_search(kept, name)) {
            wanted.insert(monitors_.extract(name));
        } else {
            wanted[name] =
                std::make_unique<monitor>(*this, proxy, earlier.contains(name) && allows(name));
        }
    }
    monitors_ = std::move(wanted);
}

void health_checks::stop() noexcept {
    monitors_.clear();
}

bool health_checks::allows(const std::string& name) const {
    const auto found = monitors_.find(name);
    return found == monitors_.end() || found->second->is_well();
}

std::string health_checks::complaint(const std::string& name) const {
    const auto found = monitors_.find(name);
    return found == monitors_.end() ? "" : found->second->complaint();
}

bool health_checks::all_probed() const {
    return std::ranges::all_of(monitors_,
                               [](const auto& each) { return each.second->was_probed(); });
}

std::vector<std::string> health_checks::notes() const {
    std::vector<std::string> lines;
    for (const auto& [name, check] : monitors_) {
        if (!check->was_probed()) {
            lines.push_back(fmt::format("proxy [{}] awaits its first health check", name));
        } else if (!check->is_well()) {
            lines.push_back(fmt::format("proxy [{}] is closed until it passes its health check: {}",
                                        name, check->complaint()));
        }
    }
    return lines;
}

} // namespace culvert::client
