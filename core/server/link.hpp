// One connection from a client's transport, from its first byte to its end.
//
// It gets the layers that it lacks, and then each stream on it (or the connection itself, without
// multiplexing) says with its first message what it is: a login, a work connection, or a visitor.
#pragma once

#include "server/client_session.hpp"

namespace culvert::server {

class link : pinned {
public:
    link(shared_state& shared, std::uint64_t serial) noexcept
        : shared_(&shared), from_{.serial = serial} {}

    /// Returns once the link has nothing more to do.
    io::task<> run(stream connection, const plugin::provision& transport);

    void drain();

    /// Null unless a client has logged in on this link.
    [[nodiscard]] client_session* client() noexcept { return session_ ? &*session_ : nullptr; }

private:
    io::task<> establish(stream connection, const plugin::provision& transport);
    io::task<stream> add_layers(stream connection, const plugin::provision& transport);
    io::task<> accept_streams();
    io::task<> greet(stream connection);
    io::task<> log_in(stream connection, wire::message first);
    io::task<> pass_work_on(stream connection, wire::new_work_conn offered);
    io::task<> receive_visitor(stream connection, wire::new_visitor_conn asked);
    void on_silence();
    void complain(const failure& cause) const;
    void end(culvert_ending how);

    shared_state* shared_;
    origin from_;
    stream carrier_;
    std::optional<client_session> session_;
    bool login_seen_ = false;
    bool visitor_seen_ = false; ///< One that was admitted, which is as good as a login.
    std::optional<culvert_ending> ending_;
    io::event over_;
    io::timer silence_{bind<&link::on_silence>(this)};
    io::scope tasks_;
};

} // namespace culvert::server
