// A session's proxies. It takes NewProxy and CloseProxy strictly in order, although one may have
// to wait while a plugin loads, or while the holder of its name or port is probed.
#pragma once

#include "server/challenger.hpp"
#include "server/public_proxy.hpp"
#include "session/control.hpp"
#include "session/end.hpp"

#include <deque>

namespace culvert::server {

class registrar : pinned {
public:
    /// `shared` and `control` outlive this.
    registrar(shared_state& shared, card_ptr owner, session::control& control);

    /// Passes over messages that are not about proxies. Throws `failure` if the client sends them
    /// faster than any real one would.
    void take(wire::message request);

    /// After a reload: opens anew what it has outdated, and closes what is no longer possible.
    void revise(const config::changes& changed, session::aftermath& report);

    void for_each(const std::function<void(const public_proxy&)>& visit) const;

    /// Expires when this and all relays of its proxies are gone.
    [[nodiscard]] std::weak_ptr<void> in_use() const noexcept { return held_.in_use; }

private:
    /// A message, with the number of NewProxy messages up to it.
    struct order {
        wire::message request;
        std::uint64_t revision = 0;

        /// That of a NewProxy. It is good for as long as no reload has replaced its schema.
        std::shared_ptr<const culvert_value> definition;
        std::weak_ptr<const config::configuration> decoded_under;
    };

    struct registered {
        std::string body;
        std::uint64_t revision = 0;
        handle name;

        /// Empty if a reload has closed it. frpc cannot be told, so it waits for a later reload.
        std::optional<public_proxy> open;
    };

    io::task<> work_through_queue();
    [[nodiscard]] std::vector<order> next_group();
    io::task<> prepare(std::vector<order>& group) const;
    io::task<> apply(std::vector<order> group);
    void open(const order& given);
    void refuse(const order& given, const failure& cause);
    void close(const std::string& name);
    [[nodiscard]] bool is_outdated(const registered& proxy, const config::changes& changed) const;
    [[nodiscard]] std::string reopen(registered& proxy, session::aftermath& report);

    shared_state* shared_;
    card_ptr owner_;
    session::control* control_;
    challenger challenger_;
    holdings held_;
    std::map<std::string, registered> proxies_;
    std::deque<order> queue_;
    std::size_t queued_bytes_ = 0;
    std::uint64_t requests_seen_ = 0;
    io::scope working_;
};

} // namespace culvert::server
