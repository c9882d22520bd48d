// What the requests on one user's connection have in common, whatever its version of HTTP.
#pragma once

#include "settings.hpp"

#include <culvert/route.hpp>

#include <functional>

namespace culvert::http {

class backend;

/// How a connection came in. It may go from loop to loop with the connection.
struct entrance {
    std::shared_ptr<const settings> rules;

    /// Set for a connection over TLS: whether its certificate covers a canonical host.
    std::function<bool(std::string_view)> serves = nullptr;

    [[nodiscard]] bool is_secure() const noexcept { return serves != nullptr; }
};

/// Belongs to the connection's loop, and must outlive its exchanges.
class user_context : pinned {
public:
    user_context(entrance way_in, const stream& user);
    ~user_context();

    [[nodiscard]] const entrance& way_in() const noexcept { return way_in_; }
    [[nodiscard]] const settings& rules() const noexcept { return *way_in_.rules; }
    [[nodiscard]] std::string_view ip() const noexcept { return ip_; }

    /// Whether what the user says about forwarding is passed on.
    [[nodiscard]] bool is_trusted() const noexcept { return is_trusted_; }

    /// Asks the stream, which must still be open.
    [[nodiscard]] endpoints ends() const noexcept;

    /// The state of `proxy` on this loop, remembered.
    [[nodiscard]] std::shared_ptr<backend> backend_of(const route& proxy);

    /// Notes that `used` may keep something for this user, to be let go with the connection.
    void remember(const std::shared_ptr<backend>& used);

private:
    void leave(const std::weak_ptr<backend>& used) const;

    entrance way_in_;
    const stream* user_;
    std::string ip_;
    bool is_trusted_;
    std::vector<std::weak_ptr<backend>> used_;
};

} // namespace culvert::http
