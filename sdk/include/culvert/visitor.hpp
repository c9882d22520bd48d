// Providing the visitor half of a proxy type: a class whose constructor may throw.
//
//     Visitor(visitor host, value definition, value config);
//     void Visitor::take_user(stream user);      optional: others can then fall back to it
//
// abi/visitor.h describes each call.
#pragma once

#include <culvert/abi/visitor.h>
#include <culvert/net.hpp>
#include <culvert/session.hpp>

namespace culvert {

inline const culvert_visitor_host& visitor_host() noexcept {
    return host_table<culvert_visitor_host>(CULVERT_VISITOR_HOST_ID);
}

/// The layers that the keys of a proxy or a visitor ask for.
[[nodiscard]] inline std::uint32_t leg_layers(value definition) noexcept {
    const auto transport = definition["transport"];
    return (transport["useEncryption"].boolean() ? std::uint32_t{CULVERT_LEG_ENCRYPTED} : 0) |
           (transport["useCompression"].boolean() ? std::uint32_t{CULVERT_LEG_COMPRESSED} : 0);
}

/// The client's side of one visitor.
class visitor {
public:
    explicit visitor(culvert_visitor* raw) noexcept : raw_(raw) {}

    void forward(stream user) const noexcept { visitor_host().forward_user(raw_, user.release()); }

    [[nodiscard]] handle connect(outcome_handler on_connected) const {
        return receive_streams(std::move(on_connected),
                               [&](culvert_on_outcome deliver, void* context) {
                                   return visitor_host().connect(raw_, deliver, context);
                               });
    }

    void relay(stream user, stream leg, std::uint32_t bits) const noexcept {
        visitor_host().relay(raw_, user.release(), leg.release(), bits);
    }

    void fall_back(stream user) const noexcept { visitor_host().fall_back(raw_, user.release()); }

    [[nodiscard]] std::string_view proxy_name() const noexcept {
        return view(visitor_host().proxy_name(raw_));
    }

    [[nodiscard]] session_ref session() const noexcept {
        return session_ref(visitor_host().session(raw_));
    }

    void set_status(std::string_view word, std::string_view remote_address,
                    std::string_view error) const noexcept {
        visitor_host().set_status(raw_, text(word), text(remote_address), text(error));
    }

    void count(std::string_view counter, std::uint64_t by = 1) const noexcept {
        visitor_host().count(raw_, text(counter), by);
    }

    [[nodiscard]] stream count_traffic(stream leg) const noexcept {
        return stream(visitor_host().count_traffic(raw_, leg.release()));
    }

private:
    culvert_visitor* raw_;
};

/// On `bindAddr` and `bindPort`, or nowhere if that is negative. Throws `failure`.
[[nodiscard]] inline handle listen_for_users(value definition, stream_handler on_user) {
    const auto port = definition["bindPort"];
    return port.integer() < 0 ? nullptr
                              : listen_tcp({.host = definition["bindAddr"].text(),
                                            .port = port.integer<std::uint16_t>(),
                                            .keepalive = std::chrono::seconds(60)},
                                           std::move(on_user));
}

/// Leases the proxy's name in `table`. Visitors ask for one proxy, so a group is refused. Throws
/// `failure`.
[[nodiscard]] inline handle lease_own_name(entry host, value proxy,
                                           std::string_view table = CULVERT_VISITORS_TABLE) {
    if (!proxy["loadBalancer"]["group"].text().empty()) {
        throw failure("a proxy of type " + proxy["type"].text() + " cannot be in a group");
    }
    return host.lease_route(table, proxy["name"].text());
}

/// The usual server half: no public port, and visitors are relayed.
class private_entry {
public:
    private_entry(entry host, value proxy, value /*config*/) : name_(lease_own_name(host, proxy)) {}

private:
    handle name_;
};

/// The usual visitor: the users of a TCP port go through the server as they are.
class plain_visitor {
public:
    plain_visitor(visitor host, value definition, value /*config*/)
        : host_(host), listener_(listen_for_users(
                           definition, [host](stream user) { host.forward(std::move(user)); })) {}

    void take_user(stream user) const noexcept { host_.forward(std::move(user)); }

private:
    visitor host_;
    handle listener_;
};

template <class Visitor = plain_visitor>
provision visitor_type(std::string_view name) noexcept {
    static constexpr auto table = [] {
        culvert_visitor_type made{.size = sizeof made};
        made.open = [](culvert_visitor* host, const culvert_value* definition,
                       const culvert_value* config, culvert_error* error) noexcept {
            return guarded(error, [&] {
                return box<Visitor>(visitor(host), value(definition), value(config)).release();
            });
        };
        if constexpr (requires { &Visitor::take_user; }) {
            made.take_user = [](culvert_handle* opened, culvert_stream* user) noexcept {
                unbox<Visitor>(opened).take_user(stream(user));
            };
        }
        return made;
    }();
    return {CULVERT_VISITOR_ID, name, &table};
}

} // namespace culvert
