// The client: logs in, and again whenever the session ends. server_session.hpp has what it does
// in between.
#pragma once

#include "client/health.hpp"
#include "client/server_session.hpp"
#include "client/visitors.hpp"
#include "session/end.hpp"

namespace culvert::client {

/// Lives on the first loop.
class client final : public session::end {
public:
    /// Calls `on_give_up` from the loop if it stops trying. Throws `failure`.
    client(std::shared_ptr<const session::setup> tools, io::loop_pool& loops,
           std::function<void(std::string_view)> on_give_up);
    ~client() override;

    void reload(std::shared_ptr<const session::setup> fresh,
                const config::changes& changed) override;
    io::task<session::aftermath> settle() override;
    [[nodiscard]] bool needs_login(const config::changes& changed) const override;
    io::task<std::vector<session::proxy_status>> status() override;
    void drain() override;
    void report_traffic() override;

private:
    [[nodiscard]] service_table make_services(const session::setup& fresh,
                                              const std::vector<std::string>& kept) const;
    [[nodiscard]] service_table healthy_services() const;
    void on_health_change(const std::string& name);
    [[nodiscard]] session::proxy_status status_of(const std::string& name) const;
    [[nodiscard]] server_session* serving() const noexcept {
        return session_ ? session_.get() : previous_.get();
    }
    void log_in_anew();
    io::task<> see_off_previous();
    void leave_previous();
    io::task<> stay_connected();
    [[nodiscard]] bool gives_up_on(const failure& cause) const;

    session::current_setup tools_;
    io::loop_pool* loops_;
    std::function<void(std::string_view)> on_give_up_;
    std::shared_ptr<uplink> uplink_ =
        std::make_shared<uplink>(tools_, [this] { return serving(); });
    service_table services_;
    visitors visitors_{tools_, uplink_};
    health_checks health_{[this](const std::string& name) { on_health_change(name); }};
    predecessor last_session_;
    std::string last_error_;  ///< Why there is no session; empty while the first try is under way.
    std::string server_host_; ///< Of the last login.
    bool ever_logged_in_ = false;
    bool may_give_up_ = true;
    std::unique_ptr<server_session> session_;

    /// After a reload of the connection's keys, the old session serves until a new one takes over.
    std::unique_ptr<server_session> previous_;
    std::map<std::string, std::string> previous_requests_; ///< What it may register, by name.
    io::timer previous_deadline_{bind<&client::leave_previous>(this)};
    io::scope seeing_off_;
    io::scope tasks_;
};

} // namespace culvert::client
