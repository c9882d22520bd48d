#include "admission.hpp"

#include <culvert/http/target.hpp>
#include <culvert/vhost.hpp>

namespace culvert::http {
namespace {

/// A request as routes and passwords see it.
class inquiry {
public:
    inquiry(const request_head& request, const target& asked)
        : host(canonical_host(asked.authority)), path(normal_path(asked.path)),
          for_proxy_(asked.for_proxy) {
        const auto to_origin = request.find("Authorization");
        const auto offered = for_proxy_ ? request.find("Proxy-Authorization") : to_origin;
        offered_ = basic_credentials(offered);
        // As in frp: a name in the wrong header still finds its route, and is challenged there.
        name_ = for_proxy_ && offered.empty() ? basic_credentials(to_origin).user : offered_.user;
    }

    [[nodiscard]] route find() const { return find_host(route_table, host, name_, path); }

    /// The backend gets the path as it was sent, and may not read it as we do. So the password of
    /// every proxy that the path could belong to is asked for. This is the first whose is missing.
    [[nodiscard]] route other_objector(const std::vector<std::string>& readings,
                                       user_context& user) const {
        auto found = objector_in_any_case(path, user);
        for (const auto& reading : readings) {
            if (!found) {
                found = objector_to(reading);
            }
            if (!found) {
                found = objector_in_any_case(reading, user);
            }
        }
        return found;
    }

    [[nodiscard]] bool opens(const backend& found) const {
        return found.password().admit(offered_);
    }

    [[nodiscard]] own_response challenge() const {
        own_response response(for_proxy_ ? 407 : 401);
        response.extra_name = for_proxy_ ? "Proxy-Authenticate" : "WWW-Authenticate";
        response.extra_value = basic_challenge;
        return response;
    }

    std::string host;
    std::string path;

private:
    [[nodiscard]] route objector_to(std::string_view reading) const {
        auto owner = foresee_host(route_table, host, name_, reading);
        return owner && !credentials_of(owner.definition()).admit(offered_) ? std::move(owner)
                                                                            : route();
    }

    /// Spells a locked location as its proxy does, and asks again: what follows may be open.
    [[nodiscard]] route objector_in_any_case(std::string_view reading, user_context& user) const {
        const auto locked = foresee_host(locked_table, host, name_, in_lower_case(reading));
        if (!locked) {
            return {};
        }
        const auto state = user.backend_of(locked);
        for (const auto& location : state->locations()) {
            const auto start = reading.substr(0, location.size());
            if (start == location || !same_token(start, location)) {
                continue;
            }
            if (auto found =
                    objector_to(std::string(location).append(reading.substr(start.size())))) {
                return found;
            }
        }
        return {};
    }

    bool for_proxy_;
    credentials offered_;
    std::string name_;
};

own_response not_found(std::string_view host, const settings& rules) {
    own_response response(404, "Nothing is served at this address of " +
                                   std::string(host.substr(0, longest_domain)) + ".");
    response.custom = rules.not_found_page;
    return response;
}

/// TLS may also have ended at a proxy in front of us, to which a redirect would only lead back.
bool came_by_https(const request_head& request, const user_context& user) {
    return user.way_in().is_secure() ||
           (user.is_trusted() && same_token(request.find("X-Forwarded-Proto"), "https"));
}

own_response redirect(const std::string& host, const target& asked, std::uint16_t port) {
    const bool has_address = !host.empty() && asked.path.starts_with('/');
    own_response response(has_address ? 308 : 403, "This is served only over HTTPS.");
    if (has_address) {
        response.extra_name = "Location";
        response.extra_value = "https://" + host + (port == 443 ? "" : ":" + std::to_string(port));
        response.extra_value += asked.resource;
    }
    return response;
}

} // namespace

route find_route(const request_head& request) {
    const auto asked = target_of(request);
    return asked ? inquiry(request, *asked).find() : route();
}

std::variant<destination, own_response> admit(const request_head& request, user_context& user,
                                              route found) {
    const auto asked = target_of(request);
    if (!asked) {
        return own_response(400, "The request's target or host is malformed.");
    }
    const inquiry wanted(request, *asked);
    if (user.way_in().is_secure() && !user.way_in().serves(wanted.host)) {
        return own_response(421, "This connection is for another host.");
    }
    auto proxy = found ? std::move(found) : wanted.find();
    if (!proxy) {
        return not_found(wanted.host, user.rules());
    }
    auto state = user.backend_of(proxy);
    // A redirect comes first, as a challenge would make a browser send the password in the clear.
    const auto must_redirect = [&](const backend& to) {
        return to.needs_https() && !came_by_https(request, user);
    };
    const auto turn_away = [&](const backend& from) {
        return must_redirect(from) ? redirect(wanted.host, *asked, user.rules().https_port)
                                   : wanted.challenge();
    };
    if (must_redirect(*state) || !wanted.opens(*state)) {
        return turn_away(*state);
    }
    const auto readings = other_readings(asked->path);
    if (!readings) {
        return own_response(414, "The path is too long for the many ways in which it can be read.");
    }
    if (const auto other = wanted.other_objector(*readings, user)) {
        return turn_away(*user.backend_of(other));
    }
    return destination{std::move(proxy), std::move(state), asked->authority};
}

} // namespace culvert::http
