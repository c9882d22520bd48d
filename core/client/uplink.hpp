// The way to the server for what outlives sessions: visitors, and plugins' messages.
#pragma once

#include "client/server_session.hpp"

namespace culvert::client {

/// Lives on the first loop.
class uplink final : public culvert_session, public std::enable_shared_from_this<uplink> {
public:
    /// A stream on which nothing has been said yet.
    struct fresh_stream {
        stream connection;
        std::shared_ptr<const work_context> context;
    };

    /// `serving` gives the session of the moment, or null.
    uplink(const session::current_setup& tools, std::function<server_session*()> serving)
        : tools_(&tools), serving_(std::move(serving)) {}

    void on_login();
    void deliver(const wire::foreign& message);

    /// There will be no more sessions.
    void close();

    /// Waits a while for a session if there is none. Throws `failure`.
    io::task<fresh_stream> open();

    [[nodiscard]] bool peer_has(std::string_view extension) const override;
    bool send(char type, std::string_view body) override;
    handle watch(callback<std::uint8_t, culvert_text> on_message) override;
    [[nodiscard]] value config() const override;
    [[nodiscard]] std::string user() const override { return config()["user"].text(); }

private:
    [[nodiscard]] server_session* current() const { return serving_ ? serving_() : nullptr; }
    io::task<> await_login();
    void wake_those_waiting();

    const session::current_setup* tools_;
    std::function<server_session*()> serving_;
    std::map<std::uint64_t, callback<std::uint8_t, culvert_text>> watchers_;
    std::uint64_t watchers_added_ = 0;
    std::list<io::slot<bool>*> waiting_;
};

} // namespace culvert::client
