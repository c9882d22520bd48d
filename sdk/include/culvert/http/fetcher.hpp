// Outbound HTTP requests, on libcurl. Link culvert::fetch.
//
// All requests of one fetcher run side by side on one thread of the host's pool, which it gives
// back every 50 ms. So a server that is slow holds up no loop, no other request and no other user
// of the pool. Connections are kept for later requests.
#pragma once

#include <culvert/base.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <vector>

namespace culvert::http {

struct fetch_options {
    std::string trusted_ca_file; ///< In place of the system's store.
    bool skip_verify = false;

    /// As in proxy_url.hpp. If empty, `https_proxy` and its like count for all but loopback.
    std::string proxy_url;

    std::chrono::milliseconds timeout = std::chrono::seconds(10); ///< Of a whole request.
    std::size_t largest_body = std::size_t{256} * 1024;
    std::size_t most_requests = 256; ///< At once. Further ones fail.
};

/// A GET, which follows three redirects but none from https to http. With a body it is a POST,
/// which follows none.
struct fetch_request {
    std::string url;
    std::vector<std::string> fields; ///< Each as "Name: value".
    std::string body;
    std::string user; ///< For basic authentication, if not empty.
    std::string password;
};

struct fetch_result {
    std::string error; ///< Why there is no answer. It quotes nothing, so it is safe to log.
    int status = 0;
    std::string body;
};

/// Any loop may use or destroy it. Requests that are under way outlive it.
class fetcher {
public:
    using handler = std::function<void(fetch_result)>;

    /// Throws `failure`.
    explicit fetcher(fetch_options options);

    /// Calls `on_result` later, on this loop, unless the handle is gone by then. After that, any
    /// loop may release the handle.
    [[nodiscard]] handle fetch(fetch_request request, handler on_result) const;

private:
    class engine;

    std::shared_ptr<engine> engine_;
};

enum class url_kind : std::uint8_t { invalid, secure, loopback, exposed };

/// `exposed` is plain http to another machine, and `invalid` all that is not http or https.
[[nodiscard]] url_kind kind_of_url(const std::string& url);

/// As in application/x-www-form-urlencoded.
[[nodiscard]] std::string form_escaped(std::string_view text);
[[nodiscard]] std::string form_body(const std::map<std::string, std::string>& fields);

} // namespace culvert::http
