// Keeps the server's idea of a session's proxies in line with the client's.
#pragma once

#include "client/directory.hpp"
#include "session/control.hpp"
#include "session/end.hpp"

namespace culvert::client {

class registrations : pinned {
public:
    /// All arguments outlive this.
    registrations(session::control& control, const session::terms& terms,
                  directory& listed) noexcept
        : control_(&control), terms_(&terms), listed_(&listed) {}

    /// Registers what is new, closes what is gone, and replaces what has changed. The server does
    /// not hear of a change to keys that it never sees.
    void follow(const service_table& wanted);

    /// Closes what is gone or has changed, and registers nothing.
    void shrink_to(const service_table& wanted);

    /// For a single proxy. Neither does anything if it is so already.
    void add(const std::shared_ptr<local_service>& service);
    void withdraw(const std::string& name);

    /// Without waiting for their next turn.
    void retry_refused();

    [[nodiscard]] bool all_answered() const;
    [[nodiscard]] std::map<std::string, std::string> refusals() const;

    /// Its status, error and remote address.
    [[nodiscard]] session::proxy_status status_of(const std::string& name) const;

private:
    struct registration {
        std::shared_ptr<local_service> service;
        std::uint64_t revision = 0;
        std::optional<wire::new_proxy_resp> answer; ///< The server's last word, if it is due none.
        io::scope keeping;
    };

    void open(const std::shared_ptr<local_service>& service, bool serves_at_once);
    void close(const std::string& name);
    void ask(registration& proxy);
    void record(registration& proxy, wire::new_proxy_resp answer) const;
    io::task<> keep_registered(registration& proxy);
    io::task<> unlist_later(std::string wire_name, std::uint64_t revision);

    session::control* control_;
    const session::terms* terms_;
    directory* listed_;
    std::uint64_t requests_sent_ = 0;
    std::map<std::string, registration> proxies_;
    io::scope retiring_;
};

} // namespace culvert::client
