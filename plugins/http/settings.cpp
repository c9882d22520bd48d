#include "settings.hpp"

#include <culvert/http/pages.hpp>

namespace culvert::http {

settings::settings(value config)
    : backend_patience(config["vhostHTTPTimeout"].integer()),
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
