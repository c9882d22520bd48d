// The client's side of one session, from LoginResp to its end: it registers the proxies, keeps the
// heartbeat, and supplies work connections.
#pragma once

#include "client/login.hpp"
#include "client/registrations.hpp"
#include "client/work.hpp"
#include "io/loop_pool.hpp"
#include "io/remote_scope.hpp"
#include "session/control.hpp"

namespace culvert::client {

class server_session : pinned {
public:
    server_session(std::shared_ptr<const session::setup> tools, logged_in made,
                   io::loop_pool& loops, std::function<void(const wire::foreign&)> for_plugins);
    ~server_session();

    [[nodiscard]] registrations& proxies() noexcept { return proxies_; }

    [[nodiscard]] const std::shared_ptr<const work_context>& context() const noexcept {
        return context_;
    }

    void send(const wire::message& sent) { control_.send(sent); }

    /// A new stream on the carrier, or an empty one if there is no carrier. Throws `failure`.
    [[nodiscard]] stream open_stream();

    /// For a reload that leaves the connection's keys as they are.
    void use(std::shared_ptr<const session::setup> fresh) { tools_->replace(std::move(fresh)); }

    /// Returns when the session is over, and tells how its connection will end.
    io::task<culvert_ending> over();

    /// After a good end, the relays go on for as long as the connection does.
    void end(std::string_view reason, culvert_ending how);

private:
    io::task<> send_heartbeats(std::chrono::seconds interval);
    io::task<> accept_work();
    [[nodiscard]] std::function<void()> renewal() const;
    void on_message(const wire::message& received);
    void supply_work();
    void expect_pong();
    void on_missed_pong();

    /// Null once the session is gone, for what other loops post to it.
    std::shared_ptr<server_session*> self_ = std::make_shared<server_session*>(this);
    std::shared_ptr<session::current_setup> tools_;
    std::shared_ptr<directory> services_ = std::make_shared<directory>();
    std::shared_ptr<const work_context> context_;
    io::loop_pool* loops_;
    std::function<void(const wire::foreign&)> for_plugins_;
    stream carrier_;
    session::control control_;
    registrations proxies_;
    std::optional<culvert_ending> ending_;
    io::event over_;
    io::timer pong_deadline_{bind<&server_session::on_missed_pong>(this)};
    io::remote_scope lone_work_;
    io::scope tasks_;
};

} // namespace culvert::client
