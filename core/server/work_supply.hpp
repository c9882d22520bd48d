// Where a session's work connections come from, and how a user gets one.
//
// To a Culvert behind a carrier, the server opens a stream itself. Any other client is asked with
// ReqWorkConn and dials in, and a few of its connections wait in a pool.
#pragma once

#include "server/target.hpp"
#include "session/control.hpp"

#include <culvert/proxy.hpp>

#include <list>

namespace culvert::server {

class work_supply : pinned {
public:
    /// `carrier` is null unless the server may open streams on it. All arguments outlive this.
    work_supply(session::control& control, const session::terms& terms, stream* carrier,
                std::size_t pool_count);

    /// A work connection of plain bytes, on which the client has been told who the user is.
    /// Throws `failure`.
    io::task<stream> start(target_ptr way, endpoints user);

    /// Takes a work connection that the client has dialed, unless the pool is full.
    [[nodiscard]] bool offer(stream& work);

    /// Asks for one more, whether or not it is needed.
    void request();

private:
    /// Waits in the pool, and leaves it if the client closes it or speaks out of turn.
    struct spare {
        work_supply* pool;
        stream work;

        void on_ready(std::uint32_t events);
    };

    io::task<stream> start_any(const target& way, const wire::message& announcement);
    io::task<stream> take();
    io::task<stream> wait_in_line();
    void ask_again();

    session::control* control_;
    const session::terms* terms_;
    stream* carrier_;
    std::size_t pool_count_;
    std::size_t lost_ = 0; ///< Spares that died, to be replaced when there are users again.
    std::list<spare> spares_;
    std::list<io::slot<stream>*> line_;
    io::timer reminder_{bind<&work_supply::ask_again>(this)};
};

} // namespace culvert::server
