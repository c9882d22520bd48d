// The server: listens on every transport and front that is turned on, and deals clients'
// connections out to the loops. link.hpp takes over from there.
#pragma once

#include "io/loop_pool.hpp"
#include "session/end.hpp"

#include <mutex>
#include <set>

namespace culvert::server {

class link;
class shared_state;

/// It must outlive the pool's `stop`, which ends its links.
class server final : public session::end {
public:
    /// Throws `failure`.
    server(const std::shared_ptr<const session::setup>& setup, io::loop_pool& loops);
    ~server() override;

    void reload(std::shared_ptr<const session::setup> fresh,
                const config::changes& changed) override;
    io::task<session::aftermath> settle() override;
    [[nodiscard]] bool needs_login(const config::changes& /*changed*/) const override {
        return false;
    }
    io::task<std::vector<session::proxy_status>> status() override;
    void drain() override;
    void report_traffic() override;

private:
    using transport_ptr = std::shared_ptr<const plugin::provision>;

    struct listening {
        plugin::provision provided;
        handle listener;
    };

    using listener_table = std::map<std::string, listening>; ///< By the provision's name.

    /// Each set is only touched on its own loop.
    using link_set = std::set<link*>;

    void listen_where_missing(const session::setup& tools);
    void open_missing_fronts(const session::setup& tools);
    listener_table remove_outdated(const config::changes& changed);
    void listen_in_place_of(listener_table& outgoing, const session::setup& tools);
    void deal(stream connection, const transport_ptr& transport);
    io::task<> serve(stream connection, transport_ptr transport, std::uint64_t serial);
    [[nodiscard]] link_set& links_here();

    /// On one loop after another.
    io::task<> for_each_link(std::function<void(link&)> visit);

    std::unique_ptr<shared_state> shared_;
    handle published_routes_;
    io::loop_pool* loops_;
    std::mutex links_lock_; ///< For the map, not its sets.
    std::map<io::loop*, link_set> links_;
    std::atomic<std::uint64_t> accepted_ = 0;
    listener_table listeners_;
    listener_table fronts_;
    std::shared_ptr<const config::changes> last_changes_;
};

} // namespace culvert::server
