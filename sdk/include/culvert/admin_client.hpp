// Calls the admin API of a running Culvert, or of frpc. Link `culvert::admin_client`.
//
//     const culvert::admin_client client({.port = 7400, .user = "admin", .password = "secret"});
//     for (const auto& name : client.reload().proxies.added) { ... }
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace culvert {

/// Each call blocks, has a connection of its own, and throws `error`. Any thread may call. Texts in
/// results and errors are the other side's, unescaped.
class admin_client {
public:
    struct options {
        std::string host = "127.0.0.1";
        std::uint16_t port = 0;
        std::string user;
        std::string password;

        /// Either of these PEM files turns TLS on. The server must show exactly the first
        /// certificate in `certificate_file`, or else one for `host` that `ca_file` has signed.
        std::string certificate_file;
        std::string ca_file;

        /// For a whole call, from the name lookup to the last byte.
        std::chrono::milliseconds timeout = std::chrono::seconds(30);
    };

    class error : public std::runtime_error {
    public:
        using std::runtime_error::runtime_error;
    };

    /// An answer other than 200. `what()` is "api status code [N]", and then the server's message
    /// with one problem to a line.
    class refusal : public error {
    public:
        refusal(unsigned code, std::string answer);

        unsigned status;
        std::string body;
    };

    struct reload_options {
        bool strict = true;   ///< False turns unknown keys into warnings.
        bool dry_run = false; ///< Throws with frpc, which would reload in earnest.
    };

    struct name_changes {
        std::vector<std::string> added;
        std::vector<std::string> changed;
        std::vector<std::string> removed;
        std::vector<std::string> kept;
    };

    /// All empty from frpc, which reports nothing.
    struct reload_result {
        bool dry_run = false;
        name_changes proxies;
        name_changes visitors;
        name_changes plugins;
        std::vector<std::string> changed_keys;
        std::vector<std::string> needs_restart; ///< Keys whose new value is not in force.
        bool new_login = false;
        std::map<std::string, std::string> refused; ///< Proxies, each with its reason.
        std::vector<std::string> warnings;
        std::vector<std::string> notes;
        std::string json; ///< The answer as it came.
    };

    struct proxy_status {
        std::string name;
        std::string type;
        std::string status;
        std::string error;
        std::string local_address;
        std::string plugin;
        std::string remote_address;
    };

    struct status_result {
        std::vector<proxy_status> proxies; ///< By type, then by name.
        std::string json;                  ///< The answer as it came.
    };

    explicit admin_client(options chosen) : options_(std::move(chosen)) {}

    // NOLINTBEGIN(modernize-use-nodiscard): a caller may care only that the reload succeeded.
    reload_result reload(reload_options how) const;
    reload_result reload() const { return reload({}); }
    // NOLINTEND(modernize-use-nodiscard)

    [[nodiscard]] status_result status() const;

    /// Returns once the process has begun to shut down.
    void stop() const;

private:
    options options_;
};

} // namespace culvert
