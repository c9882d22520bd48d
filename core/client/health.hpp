// Health checks: a proxy that has one is open at the server only while its local service passes.
// They belong to the client, so they go on between sessions.
#pragma once

#include "client/local_service.hpp"

namespace culvert::client {

/// Lives on the first loop.
class health_checks : pinned {
public:
    /// `on_change` gets the name of a proxy for which `allows` may have changed, from the loop.
    explicit health_checks(std::function<void(const std::string&)> on_change);
    ~health_checks();

    /// Checks `proxies` from now on. Those in `kept`, which is sorted, go on as they were. One that
    /// replaces a proxy of `earlier` that was allowed is allowed too, up to its first probe.
    void follow(value proxies, const std::vector<std::string>& kept, const service_table& earlier);

    void stop() noexcept;

    /// Whether the proxy may be open. One without a check always may.
    [[nodiscard]] bool allows(const std::string& name) const;

    /// Why it may not; empty if it may, or if its first probe is still under way.
    [[nodiscard]] std::string complaint(const std::string& name) const;

    [[nodiscard]] bool all_probed() const;

    /// For a reload's report: a line for each proxy that is not known to be well.
    [[nodiscard]] std::vector<std::string> notes() const;

private:
    class monitor;

    std::function<void(const std::string&)> on_change_;
    std::map<std::string, std::unique_ptr<monitor>> monitors_;
};

} // namespace culvert::client
