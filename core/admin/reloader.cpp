#include "admin/reloader.hpp"

#include "io/await.hpp"
#include "io/log_list.hpp"
#include "plugin/lookup.hpp"
#include "plugin/module.hpp"
#include "plugin/retired.hpp"
#include "session/proxy_path.hpp"

#include <culvert/abi/proxy.h>

#include <fmt/format.h>

#include <ranges>

namespace culvert::admin {
namespace {

constexpr std::chrono::milliseconds unload_poll_interval{200};

void configure_log(value config) {
    const auto logging = config["log"];
    log::configure({.to = logging["to"].text(),
                    .level = logging["level"].text(),
                    .max_days = logging["maxDays"].integer<std::uint16_t>(),
                    .colour = !logging["disablePrintColor"].boolean()});
}

/// Loads what the swap will need, so that no loop waits for the disk or for a plugin's start.
void load_code(culvert_side side, const config::configuration& fresh,
               const plugin::catalog& running) {
    std::ranges::for_each(session::connection_parts(side, fresh), &plugin::provision::preload);
    if (side == CULVERT_SERVER) {
        std::ranges::for_each(session::fronts_in(fresh), &plugin::provision::preload);
    }
    for (const auto proxy : fresh.root()["proxies"].elements()) {
        std::ranges::for_each(session::proxy_parts(fresh.plugins(), proxy),
                              &plugin::provision::preload);
    }
    for (const auto visitor : fresh.root()["visitors"].elements()) {
        std::ranges::for_each(session::visitor_parts(fresh.plugins(), visitor),
                              &plugin::provision::preload);
    }
    for (const auto* interface_id : {CULVERT_PROXY_ID, CULVERT_LAYER_ID}) {
        for (const auto* provided : fresh.plugins().all(interface_id)) {
            if (const auto* before = running.find(interface_id, provided->name);
                before != nullptr && before->loaded()) {
                provided->preload();
            }
        }
    }
}

void log_report(const reload_report& report) {
    log::list("plugin added", report.changed.plugins.added);
    log::list("plugin changed", report.changed.plugins.changed);
    log::list("plugin removed", report.changed.plugins.removed);
    log::list("key changed", report.changed.keys);
    for (const auto& key : report.needs_restart) {
        log::warn("{} needs a restart to change", key);
    }
    for (const auto& lines : {report.warnings, report.after.notes}) {
        for (const auto& line : lines) {
            log::warn("{}", line);
        }
    }
    log::info("reload success");
}

void log_failure(std::string_view problems) {
    for (const auto line : std::views::split(problems, '\n')) {
        log::warn("reload failed, and nothing has changed: {}",
                  std::string_view(line.begin(), line.end()));
    }
}

} // namespace

struct reloader::order {
    reload_request request;
    reload_report report;
    std::exception_ptr thrown;
    io::event done;
};

reloader::reloader(config::load_options source, std::shared_ptr<const config::configuration> config,
                   io::loop_pool& loops, owner by)
    : source_(std::move(source)), loops_(&loops), owner_(std::move(by)),
      restart_keys_(config->restart_keys()) {
    configure_log(config->root());
    setup_ = std::make_shared<session::setup>(source_.side, std::move(config));
    configure_surroundings(*setup_);
    end_ = owner_.make_end(setup_);
}

reloader::~reloader() = default;

void reloader::reload_soon() {
    // One that is waiting will see the change too.
    const auto will_do = [&](const auto& waiting) {
        return !waiting->request.dry_run && waiting->request.strict == source_.strict;
    };
    if (!draining_ && std::ranges::none_of(queue_, will_do)) {
        enqueue({.strict = source_.strict});
    }
}

io::task<reload_report> reloader::reload(reload_request request) {
    const auto placed = enqueue(request);
    co_await placed->done.wait();
    if (placed->thrown) {
        std::rethrow_exception(placed->thrown);
    }
    co_return std::move(placed->report);
}

std::shared_ptr<reloader::order> reloader::enqueue(reload_request request) {
    auto placed = queue_.emplace_back(std::make_shared<order>());
    placed->request = request;
    if (working_.size() == 0) {
        working_.spawn(work_through_queue());
    }
    return placed;
}

io::task<> reloader::work_through_queue() {
    while (!queue_.empty()) {
        const auto next = std::move(queue_.front());
        queue_.pop_front();
        try {
            next->report = co_await carry_out(next->request);
        } catch (const std::exception& cause) {
            next->thrown = std::current_exception();
            if (!next->request.dry_run) {
                log_failure(cause.what());
            }
        }
        next->done.set();
        start_unloading();
    }
}

io::task<reload_report> reloader::carry_out(reload_request request) {
    auto options = source_;
    options.strict = request.strict;
    auto config = co_await read(std::move(options));
    if (draining_) {
        throw failure("the process is shutting down");
    }

    reload_report report{.dry_run = request.dry_run,
                         .changed = config::compare(setup_->configuration(), *config),
                         .warnings = config->warnings()};
    report.new_login = end_->needs_login(report.changed);
    for (const auto& [key, wanted] : config->restart_keys()) {
        if (const auto started = restart_keys_.find(key);
            started != restart_keys_.end() && started->second != wanted) {
            report.needs_restart.push_back(key);
        }
    }
    if (!request.dry_run && setup_->config()["watch"].boolean()) {
        // If this fails for a file that is yet to come, its arrival is a change too.
        auto paths = setup_->configuration().watched_paths();
        std::ranges::move(config->watched_paths(), std::back_inserter(paths));
        watcher_.watch(std::move(paths));
    }
    auto fresh = prepare(std::move(config), report.changed);
    if (!request.dry_run) {
        swap_in(std::move(fresh), report.changed);
        report.after = co_await end_->settle();
        log_report(report);
    }
    co_return report;
}

io::task<> reloader::validate(std::string text) {
    auto options = source_;
    options.text = std::move(text);
    options.only_checks = true;
    const on_exit whatever_it_loaded([this] { start_unloading(); });
    const auto config = co_await read(std::move(options));
    std::ignore = prepare(config, config::compare(setup_->configuration(), *config));
}

std::shared_ptr<const session::setup>
reloader::prepare(std::shared_ptr<const config::configuration> config,
                  const config::changes& changed) const {
    try {
        return std::make_shared<session::setup>(*setup_, std::move(config), changed);
    } catch (const failure& cause) {
        throw invalid_config(cause.what());
    }
}

io::task<std::shared_ptr<const config::configuration>>
reloader::read(config::load_options options) const {
    std::function<std::shared_ptr<const config::configuration>()> load =
        [options, running = setup_->shared_configuration()]() mutable {
            try {
                options.running = &running->plugins();
                auto fresh = config::configuration::load(options);
                load_code(options.side, *fresh, running->plugins());
                return fresh;
            } catch (const failure& cause) {
                throw invalid_config(cause.what());
            }
        };
    co_return co_await io::blocking(std::move(load));
}

void reloader::swap_in(std::shared_ptr<const session::setup> fresh,
                       const config::changes& changed) {
    try {
        configure_log(fresh->config());
        configure_surroundings(*fresh);
        end_->reload(fresh, changed);
    } catch (const std::exception&) {
        configure_log(setup_->config());
        configure_surroundings(*setup_);
        throw;
    }
    const auto& kept = fresh->configuration().plugins().modules();
    for (const auto& each : setup_->configuration().plugins().modules()) {
        if (std::ranges::find(kept, each) == kept.end()) {
            replaced_.push_back(each);
        }
    }
    setup_ = std::move(fresh);
}

void reloader::configure_surroundings(const session::setup& tools) {
    watcher_.watch(tools.config()["watch"].boolean() ? tools.configuration().watched_paths()
                                                     : std::vector<std::string>());
    web_.configure(tools);
    plugin::offer_for_lookup({tools.shared_configuration(), &tools.configuration().plugins()});
}

std::vector<plugin::plugin_info> reloader::replaced_plugins() const {
    std::vector<plugin::plugin_info> held;
    for (const auto& each : replaced_) {
        if (const auto alive = each.lock(); alive && alive->loaded()) {
            held.emplace_back(alive->info()).state = "retiring";
        }
    }
    return held;
}

void reloader::start_unloading() {
    if (!draining_ && unloading_.size() == 0) {
        unloading_.spawn(unload_replaced_plugins());
    }
}

io::task<> reloader::unload_replaced_plugins() {
    do {
        std::erase_if(replaced_, [](const auto& each) { return each.expired(); });
        co_await io::sleep(unload_poll_interval);
        if (const auto idle = plugin::idle_retired(); !idle.empty()) {
            for (auto* each : loops_->all()) {
                std::function<void(io::ticket)> take_a_turn = [](const io::ticket&) {};
                co_await io::visit(*each, std::move(take_a_turn));
            }
        }
    } while (!replaced_.empty() || plugin::has_retired());
}

void reloader::drain() {
    draining_ = true;
    unloading_.cancel();
    watcher_.watch({});
    web_.close();
    end_->drain();
}

} // namespace culvert::admin
