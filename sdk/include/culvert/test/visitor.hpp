// A visitor, joined to the proxy that is open under its `serverName`:
//
//     host.connect(bindPort) -> visitor -> service -> proxy.accept()
//
// `secretKey` must match. There are no users, so `allowUsers` plays no part, and legs have no
// layers.
#pragma once

#include <culvert/abi/visitor.h>
#include <culvert/test/routes.hpp>

namespace culvert::test {

class visitor : pinned {
public:
    using message = std::pair<char, std::string>;

    /// Throws `failure` if the plugin refuses.
    visitor(const culvert_visitor_type& type, json keys, json config)
        : keys_(std::move(keys)), config_(std::move(config)) {
        half_.reset(checked(type.open, reinterpret_cast<culvert_visitor*>(this), keys_.raw(),
                            config_.raw()));
    }

    /// The status, remote address and error that the plugin has set.
    [[nodiscard]] const std::array<std::string, 3>& status() const noexcept { return status_; }

    [[nodiscard]] std::uint64_t count(const std::string& counter) { return counters_[counter]; }

    /// The next user that it has handed to `fallbackTo`. Throws `failure` if there is none.
    [[nodiscard]] peer fallen_back() { return fallen_back_.accept(); }

    /// The control messages that it has sent since the last call.
    [[nodiscard]] std::vector<message> sent() {
        loop::current().run();
        return std::exchange(sent_, {});
    }

    /// Plays the server, which sends a control message.
    void tell(char type, std::string_view body) {
        for (const auto& each : std::vector(watchers_)) {
            if (const auto watcher = each.lock()) {
                (*watcher)(static_cast<std::uint8_t>(type), text(body));
            }
        }
    }

    [[nodiscard]] static const culvert_visitor_host& table() noexcept {
        using raw = culvert_visitor*;
        static constexpr culvert_visitor_host functions{
            .size = sizeof functions,
            .forward_user = [](raw self, culvert_stream* user) { of(self).forward(stream(user)); },
            .connect =
                [](raw self, culvert_on_outcome on_connected, void* context) {
                    return of(self).connect(as_handler(on_connected, context)).release();
                },
            .relay = [](raw, culvert_stream* user, culvert_stream* leg,
                        std::uint32_t) { routes::table().relay(nullptr, user, leg); },
            .fall_back = [](raw self,
                            culvert_stream* user) { of(self).fallen_back_.add(stream(user)); },
            .proxy_name = [](raw self) { return text_of(of(self).keys_.raw(), "serverName"); },
            .session = [](raw self) { return reinterpret_cast<culvert_session*>(self); },
            .set_status =
                [](raw self, culvert_text word, culvert_text where, culvert_text error) {
                    of(self).status_ = {std::string(view(word)), std::string(view(where)),
                                        std::string(view(error))};
                },
            .count = [](raw self, culvert_text counter,
                        std::uint64_t by) { of(self).counters_[std::string(view(counter))] += by; },
            .count_traffic = [](raw, culvert_stream* leg) { return leg; },
            .forward_leg =
                [](culvert_service* service, culvert_stream* leg, std::uint32_t,
                   const culvert_endpoints* user) {
                    proxy::table().forward_work(service, leg, user);
                },
        };
        return functions;
    }

    /// A visitor's server has no extensions, and a service's client is never logged in. What only a
    /// broker calls is missing.
    [[nodiscard]] static const culvert_sessions& session_table() noexcept {
        using raw = culvert_session*;
        static constexpr culvert_sessions functions{
            .size = sizeof functions,
            .of_service = [](culvert_service*) -> raw { return nullptr; },
            .peer_has = [](raw, culvert_text) { return std::int32_t{0}; },
            .send =
                [](raw self, std::uint8_t type, culvert_text body) {
                    if (self != nullptr) {
                        of(self).sent_.emplace_back(static_cast<char>(type), view(body));
                    }
                    return std::int32_t{self != nullptr};
                },
            .watch =
                [](raw self, culvert_on_message on_message, void* context) {
                    auto added = std::make_shared<watcher_call>(watcher_call{on_message, context});
                    if (self != nullptr) {
                        of(self).watchers_.push_back(added);
                    }
                    return box<std::shared_ptr<void>>(std::move(added)).release();
                },
            .config = [](raw self) { return self != nullptr ? of(self).config_.raw() : nullptr; },
        };
        return functions;
    }

private:
    using watcher_call = callback<std::uint8_t, culvert_text>;
    using found_proxy = std::unique_ptr<culvert_route, void (*)(culvert_route*)>;

    static visitor& of(void* opaque) noexcept { return *static_cast<visitor*>(opaque); }

    static culvert_text text_of(const culvert_value* keys, std::string_view name) {
        return json::table().text(json::table().member(keys, text(name)));
    }

    /// Null if there is none that admits this visitor.
    [[nodiscard]] found_proxy find_proxy() const {
        const auto& all = routes::table();
        const culvert_route_key key{text(CULVERT_VISITORS_TABLE),
                                    text_of(keys_.raw(), "serverName")};
        found_proxy found(all.find(&key), all.release);
        if (found && view(text_of(all.definition(found.get()), "secretKey")) !=
                         view(text_of(keys_.raw(), "secretKey"))) {
            found.reset();
        }
        return found;
    }

    void forward(stream user) const {
        if (const auto found = find_proxy()) {
            routes::table().forward_user(found.get(), user.release());
        }
    }

    [[nodiscard]] handle connect(outcome_handler on_connected) const {
        const auto found = find_proxy();
        if (!found) {
            return loop::current().schedule(
                {}, [tell = std::move(on_connected)] { tell({}, "no proxy admits the visitor"); });
        }
        return receive_streams(
            std::move(on_connected), [&](culvert_on_outcome deliver, void* context) {
                const culvert_endpoints unknown{};
                return routes::table().request_work(found.get(), &unknown, deliver, context);
            });
    }

    json keys_;
    json config_;
    std::array<std::string, 3> status_;
    std::map<std::string, std::uint64_t> counters_;
    backlog fallen_back_;
    std::vector<message> sent_;
    std::vector<std::weak_ptr<watcher_call>> watchers_;
    handle half_;
};

} // namespace culvert::test
