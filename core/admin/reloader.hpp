// Holds what runs, and replaces it in one transaction:
//
//   scan plugins, read, validate, load new code    on a blocking thread
//   compare, make instances, swap                  in one turn of the first loop
//   hear from the other loops and from the server  for the report
//
// If a step before the swap fails, nothing has changed. Afterwards it unloads replaced plugins, as
// their last connections end.
#pragma once

#include "admin/controls.hpp"
#include "admin/watcher.hpp"
#include "admin/web_server.hpp"
#include "io/loop_pool.hpp"

#include <deque>

namespace culvert::admin {

/// Lives on the first loop, and must outlive the pool's `stop`.
class reloader final : public controls {
public:
    struct owner {
        std::function<std::unique_ptr<session::end>(std::shared_ptr<const session::setup>)>
            make_end;
        std::function<void()> on_stop;
    };

    /// Starts the log, the admin API and the tunnel's end. Throws if one cannot start.
    reloader(config::load_options source, std::shared_ptr<const config::configuration> config,
             io::loop_pool& loops, owner by);
    ~reloader();

    /// For a signal or a changed file: the outcome goes to the log alone.
    void reload_soon();

    void drain();
    void report_traffic() { end_->report_traffic(); }

    [[nodiscard]] culvert_side side() const override { return source_.side; }
    [[nodiscard]] const std::string& config_path() const override { return source_.path; }
    [[nodiscard]] std::shared_ptr<const session::setup> setup() const override { return setup_; }
    [[nodiscard]] std::vector<plugin::plugin_info> replaced_plugins() const override;
    io::task<reload_report> reload(reload_request request) override;
    io::task<> validate(std::string text) override;
    io::task<std::vector<session::proxy_status>> status() override { return end_->status(); }
    void stop() override { owner_.on_stop(); }

private:
    struct order;

    std::shared_ptr<order> enqueue(reload_request request);
    io::task<> work_through_queue();
    io::task<reload_report> carry_out(reload_request request);
    io::task<std::shared_ptr<const config::configuration>> read(config::load_options options) const;
    [[nodiscard]] std::shared_ptr<const session::setup>
    prepare(std::shared_ptr<const config::configuration> config,
            const config::changes& changed) const;
    void swap_in(std::shared_ptr<const session::setup> fresh, const config::changes& changed);
    void configure_surroundings(const session::setup& tools);
    void start_unloading();
    io::task<> unload_replaced_plugins();

    config::load_options source_;
    io::loop_pool* loops_;
    owner owner_;
    std::map<std::string, std::string> restart_keys_; ///< As they were at the start.
    std::shared_ptr<const session::setup> setup_;
    web_server web_{*this};
    watcher watcher_{[this] { reload_soon(); }};
    std::unique_ptr<session::end> end_;
    bool draining_ = false;
    std::deque<std::shared_ptr<order>> queue_;
    std::vector<std::weak_ptr<plugin::module>> replaced_;
    io::scope working_;
    io::scope unloading_;
};

} // namespace culvert::admin
