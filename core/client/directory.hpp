// Which local service a work connection is for.
//
// A reload takes a moment to reach the server, and users keep coming meanwhile. So a service that
// was replaced or removed stays listed for a while, and a Culvert server says which one it means.
#pragma once

#include "client/local_service.hpp"

namespace culvert::client {

/// The session's loop writes it, and any loop may read it.
class directory : pinned {
public:
    /// Null if there is none.
    [[nodiscard]] std::shared_ptr<local_service> find(const wire::start_work_conn& start) const {
        const std::scoped_lock guard(lock_);
        const auto after =
            services_.upper_bound({start.proxy_name, start.revision > 0 ? start.revision : newest});
        const bool found =
            after != services_.begin() && std::prev(after)->first.first == start.proxy_name;
        return found ? std::prev(after)->second : nullptr;
    }

    /// `service` takes the users of NewProxy number `revision`, and of later ones for its name.
    void list(std::uint64_t revision, std::shared_ptr<local_service> service) {
        const std::scoped_lock guard(lock_);
        services_[{service->wire_name(), revision}].swap(service);
    }

    void unlist(const std::string& wire_name, std::uint64_t revision) {
        const std::scoped_lock guard(lock_);
        services_.erase({wire_name, revision});
    }

private:
    static constexpr auto newest = std::numeric_limits<std::uint64_t>::max();

    mutable std::mutex lock_;
    std::map<std::pair<std::string, std::uint64_t>, std::shared_ptr<local_service>> services_;
};

} // namespace culvert::client
