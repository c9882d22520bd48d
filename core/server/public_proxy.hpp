// One registered proxy: its name, its plugin's public entry, and the host's side of that entry.
//
// This is where a user's connection starts: the plugin accepts it and calls `forward_user`, the
// session's work supply finds it a work connection, and the two are handed to a relay.
#pragma once

#include "plugin/host.hpp"
#include "server/shared_state.hpp"
#include "server/work_supply.hpp"

namespace culvert::server {

class public_proxy final : public culvert_entry {
public:
    /// `ports_held` counts the session's ports, and outlives this. Throws `conflict` or `failure`.
    public_proxy(shared_state& shared, card_ptr owner, value definition, std::size_t& ports_held);
    ~public_proxy();

    [[nodiscard]] const std::string& address() const noexcept { return address_; }
    [[nodiscard]] const session::proxy_path& path() const noexcept { return route_->path; }

    public_port listen(std::uint16_t port, stream_handler on_user) override;
    void announce(std::string_view address) override;
    void forward_user(stream user) override;
    handle request_work(const endpoints& user, outcome_handler on_work) override;

private:
    shared_state* shared_;
    card_ptr owner_;
    std::size_t* ports_held_;
    std::shared_ptr<const route> route_;
    std::string address_;
    std::exception_ptr conflict_; ///< What the plugin's error stands for, if `listen` met one.
    handle name_;
    handle entry_;
};

} // namespace culvert::server
