// What one loop keeps for one proxy: its parsed rules and its idle work connections. It hangs on
// the proxy's route from the first request until the proxy closes.
#pragma once

#include "locations.hpp"
#include "pool.hpp"
#include "rewriting.hpp"

#include <culvert/http/basic_auth.hpp>
#include <culvert/route.hpp>

#include <unordered_map>

namespace culvert::http {

/// The extension by which a client promises to say whether a proxy sends PROXY headers.
inline constexpr std::string_view shared_backends = "shared-backends";

[[nodiscard]] inline bool sends_proxy_header(value proxy) {
    return proxy["transport"]["proxyProtocolVersion"].present();
}

[[nodiscard]] inline bool redirects_to_https(value proxy) {
    return proxy["redirectToHTTPS"].boolean();
}

class backend : loose_object {
public:
    [[nodiscard]] static std::shared_ptr<backend> of(const route& proxy);

    explicit backend(const route& proxy);

    [[nodiscard]] const credentials& password() const noexcept { return password_; }
    [[nodiscard]] const std::vector<std::string>& locations() const noexcept { return locations_; }
    [[nodiscard]] const header_rules& headers() const noexcept { return headers_; }
    [[nodiscard]] bool needs_https() const noexcept { return needs_https_; }

    /// An idle work connection that may carry a request of `user`, or empty.
    [[nodiscard]] stream take(const user_context& user);

    /// From the first that `is_personal`, `user` shares no work connection with others.
    void put(const user_context& user, stream work, bool is_personal);
    [[nodiscard]] bool keeps_apart(const user_context& user) const;

    /// Closes what was kept for `user` alone.
    void forget(const user_context& user);

    /// Leaves the route, so as not to keep a replaced plugin loaded for as long as the proxy lasts.
    void detach();

private:
    class attachment;

    route proxy_;
    credentials password_;
    std::vector<std::string> locations_;
    header_rules headers_;
    bool needs_https_;

    /// A PROXY header names one user for the whole connection. A stock frpc never says whether it
    /// sends one, so its connections are not shared either.
    bool is_shared_;
    bool is_attached_ = false;
    pool shared_;
    std::unordered_map<const user_context*, pool> personal_;
};

} // namespace culvert::http
