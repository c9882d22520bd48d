// One registered proxy: its plugin's public entry, and the host's side of that entry.
//
// The plugin leases ports and routes here. A proxy in a group leases the same, and shares them with
// the other members. forwarding.hpp takes its users from there.
#pragma once

#include "plugin/host.hpp"
#include "server/shared_state.hpp"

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

    /// A reload reopens proxies that had their ports and their places in groups already.
    bool reopening = false;

    /// Every relay holds a copy, so it shows whether any is left.
    std::shared_ptr<void> in_use = std::make_shared<bool>();
};

class public_proxy final : public culvert_entry {
public:
    /// `held` outlives this. Throws `conflict` or `failure`.
    public_proxy(shared_state& shared, card_ptr owner, recipe made_from, holdings& held);
    ~public_proxy();

    [[nodiscard]] const std::string& address() const noexcept { return address_; }
    [[nodiscard]] const session::proxy_path& path() const noexcept { return target_->path; }

    [[nodiscard]] const recipe& made_from() const noexcept { return recipe_; }
    [[nodiscard]] bool has_only_allowed_ports(value config) const;

    public_port listen(std::uint16_t port, stream_handler on_user) override;
    handle listen_shared(std::uint16_t port, std::string_view name, culvert_router router,
                         stream_handler on_user) override;
    public_port lease_port(std::string_view protocol, std::uint16_t port,
                           port_binder open) override;
    handle lease_route(const culvert_route_key& key, std::string_view terms) override;
    void announce(std::string_view address) override;
    void forward_user(stream user) override;
    handle request_work(const endpoints& user, outcome_handler on_work) override;
    [[nodiscard]] bool peer_has(std::string_view extension) const override;
    void count(std::string_view counter, std::uint64_t by) override;

private:
    void open_entry();
    void join_group();
    [[nodiscard]] bool is_grouped() const noexcept { return !target_->group.empty(); }
    [[nodiscard]] public_port lease(std::uint16_t port,
                                    const std::function<public_port(value)>& take);

    shared_state* shared_;
    recipe recipe_;
    holdings* held_;
    target_ptr target_;
    std::multiset<std::uint16_t> ports_;
    std::size_t routes_ = 0;
    std::string address_;
    std::exception_ptr conflict_; ///< What the plugin's error stands for, if a lease met one.

    std::set<std::string> endpoints_; ///< What a member of a group has leased, in words.
    std::optional<routes::seat> by_key_;
    std::optional<routes::seat> by_endpoints_;
    handle entry_;
};

} // namespace culvert::server
