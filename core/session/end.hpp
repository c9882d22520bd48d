// One end of the tunnel, server or client, as the program that runs it sees it.
#pragma once

#include "config/changes.hpp"
#include "session/setup.hpp"

namespace culvert::session {

/// The fields of frp's `/api/status`.
struct proxy_status {
    std::string name;
    std::string type;
    std::string status; ///< Such as "new", "wait start", "start error" or "running".
    std::string error;
    std::string local_address;
    std::string remote_address;
    std::map<std::string, std::uint64_t> counters; ///< Beyond frp: those that its plugin names.
};

/// What came of a reload beyond this process.
struct aftermath {
    /// Proxies that the server refused, or on the server that had to close, each with its reason.
    std::map<std::string, std::string> refused;
    std::vector<std::string> notes;
};

/// Lives on the first loop.
class end : pinned {
public:
    end() = default;
    virtual ~end() = default;

    /// Moves over to `fresh`, in one step. Throws `failure`, and has then changed nothing.
    virtual void reload(std::shared_ptr<const setup> fresh, const config::changes& changed) = 0;

    /// Waits a bounded time for the last reload to take effect everywhere.
    virtual io::task<aftermath> settle() = 0;

    /// Whether these changes make a client log in anew.
    [[nodiscard]] virtual bool needs_login(const config::changes& changed) const = 0;

    virtual io::task<std::vector<proxy_status>> status() = 0;

    /// Stops taking users, and closes each connection when nothing depends on it any more.
    virtual void drain() = 0;

    /// Logs the counters of every proxy.
    virtual void report_traffic() = 0;
};

} // namespace culvert::session
