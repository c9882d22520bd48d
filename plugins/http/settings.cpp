#include "settings.hpp"

#include <culvert/http/pages.hpp>

namespace culvert::http {
namespace {

/// As in frp, 0 stands for the default.
std::chrono::seconds patience_in(value config) {
    const auto seconds = config["vhostHTTPTimeout"].integer();
    return std::chrono::seconds(seconds != 0 ? seconds : 60);
}

} // namespace

settings::settings(value config)
    : backend_patience(patience_in(config)),
      https_port(config["vhostHTTPSPort"].integer<std::uint16_t>()) {
    if (const auto path = config["custom404Page"].text(); !path.empty()) {
        not_found_page = read_page(path);
    }
    for (const auto each : config["trustedProxies"].elements()) {
        if (!trusted_proxies.add(each.text())) {
            throw failure("trustedProxies: " + each.text() + " is not an address or a network");
        }
    }
}

} // namespace culvert::http
