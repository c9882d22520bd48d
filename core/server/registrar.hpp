// A session's proxies. It takes NewProxy and CloseProxy strictly in order, although one may have
// to wait while the holder of its name or port is probed.
#pragma once

#include "server/challenger.hpp"
#include "server/public_proxy.hpp"

#include <deque>

namespace culvert::server {

class registrar : pinned {
public:
    /// `shared` and `control` outlive this.
    registrar(shared_state& shared, card_ptr owner, session::control& control);

    /// Throws `failure` if the client sends these faster than any real one would.
    void take(wire::message request);

    void for_each_path(const std::function<void(const session::proxy_path&)>& visit) const;

private:
    io::task<> work_through_queue();
    io::task<> open(const wire::new_proxy& request);
    void close(const std::string& name);

    shared_state* shared_;
    card_ptr owner_;
    session::control* control_;
    challenger challenger_;
    std::size_t ports_held_ = 0;
    std::map<std::string, public_proxy> proxies_;
    std::deque<wire::message> queue_;
    std::size_t queued_bytes_ = 0;
    io::scope working_;
};

} // namespace culvert::server
