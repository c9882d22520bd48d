// Finding a user's proxy, and sending the user there. abi/route.h describes each call.
#pragma once

#include <culvert/proxy.hpp>

namespace culvert {

/// A reference to one proxy, or empty. Any loop may use it.
class route {
public:
    route() = default;

    [[nodiscard]] static route find(std::string_view table, std::string_view name,
                                    std::string_view path = {}) noexcept {
        const culvert_route_key key{text(table), text(name), text(path)};
        return route(route_host().find(&key));
    }

    [[nodiscard]] static route foresee(std::string_view table, std::string_view name,
                                       std::string_view path = {}) noexcept {
        const culvert_route_key key{text(table), text(name), text(path)};
        return route(route_host().foresee(&key));
    }

    [[nodiscard]] static bool exists(std::string_view table, std::string_view name,
                                     std::string_view path = {}) noexcept {
        return static_cast<bool>(foresee(table, name, path));
    }

    explicit operator bool() const noexcept { return raw_ != nullptr; }

    // The rest is for a route that is not empty.

    [[nodiscard]] route copy() const noexcept { return route(route_host().copy(raw())); }
    [[nodiscard]] route alternative() const noexcept {
        return route(route_host().alternative(raw()));
    }

    [[nodiscard]] bool is_open() const noexcept { return route_host().is_open(raw()) != 0; }
    [[nodiscard]] value definition() const noexcept {
        return value(route_host().definition(raw()));
    }

    [[nodiscard]] bool peer_has(std::string_view extension) const noexcept {
        return route_host().client_has(raw(), text(extension)) != 0;
    }

    void forward(stream user) const noexcept { route_host().forward_user(raw(), user.release()); }

    [[nodiscard]] handle request_work(const endpoints& user, outcome_handler on_work) const {
        return receive_streams(std::move(on_work), [&](culvert_on_outcome deliver, void* context) {
            return route_host().request_work(raw(), &user, deliver, context);
        });
    }

    void relay(stream user, stream work) const noexcept {
        route_host().relay(raw(), user.release(), work.release());
    }

    [[nodiscard]] bool is_home() const noexcept { return route_host().is_home(raw()) != 0; }

    /// `on_arrival` is also destroyed on that loop.
    void move_home(stream user, stream_handler on_arrival) const {
        struct journey {
            stream_handler on_arrival;
            loose_object keeps_plugin{}; // NOLINT(readability-redundant-member-init): left out.
        };
        const auto arrive = [](void* context, culvert_stream* moved) noexcept {
            const std::unique_ptr<journey> ended(static_cast<journey*>(context));
            ended->on_arrival(stream(moved));
        };
        route_host().move_home(raw(), user.release(), arrive, new journey{std::move(on_arrival)});
    }

    [[nodiscard]] culvert_handle* attachment(const void* tag) const noexcept {
        return route_host().attachment(raw(), tag);
    }

    /// `state` must be, or hold, a `loose_object`.
    void attach(const void* tag, handle state) const noexcept {
        route_host().attach(raw(), tag, state.release());
    }

    [[nodiscard]] const culvert_route* raw() const noexcept { return raw_.get(); }

private:
    struct releaser {
        void operator()(culvert_route* raw) const noexcept { route_host().release(raw); }
    };

    explicit route(culvert_route* raw) noexcept : raw_(raw) {}

    std::unique_ptr<culvert_route, releaser> raw_;
};

} // namespace culvert
