// The client: logs in, and again whenever the session ends. server_session.hpp has what it does
// in between.
#pragma once

#include "client/server_session.hpp"
#include "session/end.hpp"

namespace culvert::client {

/// Lives on the first loop.
class client final : public session::end {
public:
    /// Calls `on_give_up` from the loop if it stops trying. Throws `failure`.
    client(std::shared_ptr<const session::setup> tools, io::loop_pool& loops,
           std::function<void(std::string_view)> on_give_up);

    void drain() override;
    void report_traffic() override;

private:
    io::task<> stay_connected();
    [[nodiscard]] bool gives_up_on(const failure& cause) const;

    std::shared_ptr<const session::setup> tools_;
    io::loop_pool* loops_;
    std::function<void(std::string_view)> on_give_up_;
    std::shared_ptr<const service_table> services_;
    std::string run_id_;
    bool ever_logged_in_ = false;
    std::optional<server_session> session_;
    io::scope tasks_;
};

} // namespace culvert::client
