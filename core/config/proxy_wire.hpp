// A proxy's keys as the body of NewProxy, and back, by the `x-wire` notes of its type's schema.
//
// The fields that frp knows stand at the top of the body. All others go into one extra field,
// which frp passes over.
#pragma once

#include "config/schema.hpp"

namespace culvert::config {

class proxy_wire {
public:
    /// Keeps only what concerns the wire. Throws `failure` if two keys share a wire name.
    explicit proxy_wire(const schema& composed);

    [[nodiscard]] std::string encode(const nlohmann::json& proxy, std::string_view name) const;

    /// For a body from an untrusted peer. Throws `failure`.
    [[nodiscard]] nlohmann::json decode(std::string_view body) const;

private:
    struct field {
        std::vector<std::string> path; ///< Of the key in the proxy.
        nlohmann::json omitted;        ///< Sent as absent.
        bool omit_zero;                ///< False if the other end would read a default for it.
    };

    struct proxy_type {
        nlohmann::json keys; ///< The type's schema, less the keys that stay on the client.
        std::map<std::string, field, std::less<>> fields;
    };

    static nlohmann::json collect_fields(const nlohmann::json& group,
                                         const std::vector<std::string>& path, proxy_type& type);

    std::map<std::string, proxy_type, std::less<>> types_;
    std::string default_type_;
};

} // namespace culvert::config
