// The certificates of `vhostTLS`, and the choice among them by a host's name.
#pragma once

#include <culvert/tls.hpp>

#include <map>
#include <set>

namespace culvert::http {

/// One certificate. It never changes, so every loop may use it.
class tls_site {
public:
    /// `files` is the entry at `key`. Throws `failure`.
    tls_site(value files, const std::string& key);

    /// In lower case. "*.example.com" stands for exactly one label.
    [[nodiscard]] const std::set<std::string, std::less<>>& names() const noexcept {
        return names_;
    }

    /// `host` is canonical.
    [[nodiscard]] bool covers(std::string_view host) const;

    /// Throws `failure`.
    [[nodiscard]] stream accept(stream user) const;

private:
    tls::owned_context context_;
    std::set<std::string, std::less<>> names_;
};

class tls_sites {
public:
    /// Throws `failure`.
    explicit tls_sites(value certificates);

    /// The first listed that has this canonical name, else the first with its wildcard; or null.
    [[nodiscard]] std::shared_ptr<const tls_site> find(std::string_view host) const;

private:
    std::map<std::string, std::shared_ptr<const tls_site>, std::less<>> by_name_;
};

} // namespace culvert::http
