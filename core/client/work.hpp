// A work connection on the client, until it has a user. These tasks throw only if they say so.
#pragma once

#include "client/directory.hpp"

namespace culvert::client {

/// What a work connection needs of its session, on whichever loop it runs.
struct work_context {
    std::shared_ptr<const session::current_setup> tools;
    std::shared_ptr<const session::authenticator> auth;
    std::shared_ptr<const directory> services;
    session::terms terms;
    std::string certificate;     ///< If not empty, the server proved itself with this one.
    std::size_t destination = 0; ///< The server that the session is on.
    std::function<void()> on_other_certificate;
};

/// Without multiplexing: one more connection to the session's server. Throws `failure`.
io::task<stream> dial_again(std::shared_ptr<const work_context> context);

/// Dials one, and goes on with `offer_work`.
io::task<> dial_work(std::shared_ptr<const work_context> context);

/// Sends NewWorkConn, and goes on with `await_user`.
io::task<> offer_work(std::shared_ptr<const work_context> context, stream work);

/// Waits for StartWorkConn, and gives the connection to the proxy that it names.
io::task<> await_user(std::shared_ptr<const work_context> context, stream work);

/// Puts a fresh key into a Ping or a NewWorkConn. Throws `failure`.
io::task<> sign(const work_context& context, culvert_purpose purpose, auto& message) {
    message.timestamp = session::unix_time();
    const claim about{.purpose = purpose,
                      .user = context.tools->get()->config()["user"].text(),
                      .timestamp = message.timestamp};
    auto key = co_await context.auth->sign(about);
    message.privilege_key = std::move(key.credential);
}

} // namespace culvert::client
