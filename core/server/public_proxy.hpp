// One registered proxy: its plugin's public entry, and the host's side of that entry.
//
// This is where a user's connection starts: the plugin accepts it and calls `forward_user`, the
// session's work supply finds it a work connection, and the two are handed to a relay.
#pragma once

#include "plugin/host.hpp"
#include "server/shared_state.hpp"
#include "server/work_supply.hpp"

namespace culvert::server {

/// All that it takes to open a proxy, or to open it again.
struct recipe {
    std::shared_ptr<const culvert_value> definition;
    std::shared_ptr<const plugin::provision> type;
    std::uint64_t revision = 0;
};

/// What a session's proxies have in common.
struct holdings {
    std::size_t ports = 0;
    bool limited = true; ///< Not while a reload reopens proxies that had their ports already.

    /// Every relay holds a copy, so it shows whether any is left.
    std::shared_ptr<void> in_use = std::make_shared<bool>();
};

class public_proxy final : public culvert_entry {
public:
    /// `held` outlives this. Throws `conflict` or `failure`.
    public_proxy(shared_state& shared, card_ptr owner, recipe made_from, holdings& held);
    ~public_proxy();

    [[nodiscard]] const std::string& address() const noexcept { return address_; }
    [[nodiscard]] const session::proxy_path& path() const noexcept { return route_->path; }

    [[nodiscard]] const recipe& made_from() const noexcept { return recipe_; }
    [[nodiscard]] bool has_only_allowed_ports(value config) const;

    public_port listen(std::uint16_t port, stream_handler on_user) override;
    handle listen_shared(std::uint16_t port, std::string_view name, culvert_router router,
                         stream_handler on_user) override;
    void announce(std::string_view address) override;
    void forward_user(stream user) override;
    handle request_work(const endpoints& user, outcome_handler on_work) override;

private:
    [[nodiscard]] public_port lease(const std::function<public_port(value)>& take);

    shared_state* shared_;
    card_ptr owner_;
    recipe recipe_;
    holdings* held_;
    std::multiset<std::uint16_t> ports_;
    std::shared_ptr<const route> route_;
    std::string address_;
    std::exception_ptr conflict_; ///< What the plugin's error stands for, if `listen` met one.
    handle entry_;
};

} // namespace culvert::server
