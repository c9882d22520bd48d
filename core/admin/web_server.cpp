#include "admin/web_server.hpp"

#include "admin/conversation.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"
#include "plugin/values.hpp"

#include <nlohmann/json.hpp>

namespace culvert::admin {
namespace {

constexpr std::size_t most_connections = 64;

struct listening_place {
    std::string host;
    std::uint16_t port = 0; ///< 0 is nowhere.

    bool operator==(const listening_place&) const = default;
};

/// The layer reads the tunnel's keys, so it is shown ours in their place. Null for plain HTTP.
std::unique_ptr<session::layer> security_layer(const session::setup& tools) {
    const auto files = tools.config()["webServer"]["tls"];
    if (files["certFile"].text().empty()) {
        return nullptr;
    }
    const auto* provided = tools.configuration().plugins().find_layer(session::role::security);
    if (provided == nullptr) {
        throw failure("webServer.tls: no plugin provides security");
    }
    nlohmann::json keys;
    keys["transport"]["tls"] = {{"certFile", files["certFile"].text()},
                                {"keyFile", files["keyFile"].text()},
                                {"force", true}};
    try {
        return std::make_unique<session::layer>(*provided, CULVERT_SERVER,
                                                value(plugin::as_value(&keys)));
    } catch (const failure& cause) {
        constexpr std::string_view shown_as = "transport.tls";
        const std::string_view message = cause.what();
        throw failure(message.starts_with(shown_as)
                          ? fmt::format("webServer.tls{}", message.substr(shown_as.size()))
                          : fmt::format("webServer.tls: {}", message));
    }
}

} // namespace

class web_server::service : pinned {
public:
    explicit service(controls& target) : target_(&target) {}

    void configure(const session::setup& tools) {
        if (closed_) {
            return;
        }
        const auto keys = tools.config()["webServer"];
        const listening_place place{keys["addr"].text(), keys["port"].integer<std::uint16_t>()};
        gate entry{place.host, keys["user"].text(), keys["password"].text()};
        // Made anew each time: the same names may hold another certificate, or another plugin.
        auto security = place.port != 0 ? security_layer(tools) : nullptr;

        const bool same_terms = place == place_ && entry == gate_ && !security == !security_;
        if (place != place_) {
            move_to(place);
        }
        gate_ = std::move(entry);
        security_ = std::move(security);
        if (!same_terms) {
            retire_all();
        }
    }

    void close() {
        closed_ = true;
        listener_.reset();
        security_.reset();
        retire_all();
    }

private:
    void move_to(const listening_place& place) {
        if (place.port == place_.port) {
            listener_.reset(); // The two addresses may overlap.
        }
        try {
            listener_ = listen_at(place);
        } catch (const failure& cause) {
            if (!listener_) {
                return_to_old_place();
            }
            throw failure(fmt::format("webServer: {}", cause.what()));
        }
        place_ = place;
        if (listener_) {
            log::info("{} listen on {}",
                      target_->side() == CULVERT_SERVER ? "dashboard" : "admin server",
                      host_and_port(place.host, place.port));
        }
    }

    void return_to_old_place() {
        try {
            listener_ = listen_at(place_);
        } catch (const failure& cause) {
            log::error("the admin API is off until the next reload: {}", cause.what());
            place_ = {};
        }
    }

    std::unique_ptr<io::listener> listen_at(const listening_place& place) {
        if (place.port == 0) {
            return nullptr;
        }
        return std::make_unique<io::listener>(
            tcp_options{.host = place.host, .port = place.port},
            [this](stream accepted) { welcome(std::move(accepted)); });
    }

    void welcome(stream accepted) {
        if (!make_room()) {
            return;
        }
        try {
            conversations_.emplace_back(security_ ? security_->wrap(std::move(accepted))
                                                  : std::move(accepted),
                                        gate_, *target_, bind<&io::timer::defer>(&sweep_));
        } catch (const failure& cause) {
            log::warn("admin connection: {}", cause.what());
        }
    }

    /// The oldest that is owed nothing gives way, so that silent peers cannot lock an admin out.
    bool make_room() {
        sweep();
        if (conversations_.size() < most_connections) {
            return true;
        }
        const auto idle = std::ranges::find(conversations_, false, &conversation::owes_answer);
        if (idle == conversations_.end()) {
            return false;
        }
        conversations_.erase(idle);
        return true;
    }

    void retire_all() { std::ranges::for_each(conversations_, &conversation::retire); }
    void sweep() { conversations_.remove_if(std::mem_fn(&conversation::is_over)); }

    controls* target_;
    listening_place place_;
    gate gate_;
    std::unique_ptr<session::layer> security_;
    io::timer sweep_{bind<&service::sweep>(this)};
    std::list<conversation> conversations_; ///< Oldest first.
    std::unique_ptr<io::listener> listener_;
    bool closed_ = false;
};

web_server::web_server(controls& target) : service_(std::make_unique<service>(target)) {}

web_server::~web_server() = default;

void web_server::configure(const session::setup& tools) {
    service_->configure(tools);
}

void web_server::close() {
    service_->close();
}

} // namespace culvert::admin
