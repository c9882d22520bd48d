// The client's side of one session, from LoginResp to its end: it registers the proxies, keeps the
// heartbeat, and supplies work connections.
#pragma once

#include "client/login.hpp"
#include "client/work.hpp"
#include "io/loop_pool.hpp"
#include "io/remote_scope.hpp"
#include "session/control.hpp"

namespace culvert::client {

class server_session : pinned {
public:
    server_session(std::shared_ptr<const session::setup> tools,
                   std::shared_ptr<const service_table> services, logged_in made,
                   io::loop_pool& loops);
    ~server_session();

    /// Returns when the session is over.
    io::task<> run();

    /// After a good end, the relays go on for as long as the connection does.
    void end(std::string_view reason, culvert_ending how);

private:
    io::task<> keep_registered(std::shared_ptr<const local_service> service);
    io::task<> send_heartbeats(std::chrono::seconds interval);
    io::task<> accept_work();
    void on_message(const wire::message& received);
    void supply_work();
    void expect_pong();
    void on_missed_pong();

    std::shared_ptr<const work_context> context_;
    io::loop_pool* loops_;
    stream carrier_;
    session::control control_;
    std::optional<culvert_ending> ending_;
    io::event over_;
    io::timer pong_deadline_{bind<&server_session::on_missed_pong>(this)};
    io::remote_scope lone_work_;
    io::scope tasks_;
};

} // namespace culvert::client
