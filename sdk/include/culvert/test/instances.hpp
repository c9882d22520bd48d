// Auth methods, layers and transports, as a test calls them. What fails throws `failure`.
#pragma once

#include <culvert/abi/layer.h>
#include <culvert/abi/transport.h>
#include <culvert/auth.hpp>
#include <culvert/receiver.hpp>
#include <culvert/test/json.hpp>
#include <culvert/test/peer.hpp>

namespace culvert::test {

/// Runs the loop until `outcome` is there, and lets up to a minute pass for it.
template <class T>
T wait_for(std::optional<T>& outcome) {
    loop::current().run();
    for (int steps = 0; !outcome && steps < 60'000; ++steps) {
        loop::current().advance(std::chrono::milliseconds(1));
    }
    if (!outcome) {
        throw failure("the plugin never answered");
    }
    return std::move(*outcome);
}

class auth {
public:
    auth(const culvert_auth& method, culvert_side side, const json& config)
        : method_(&method), instance_(checked(method.create, side, config.raw())) {}

    [[nodiscard]] std::uint32_t traits() const { return method_->traits(instance_.get()); }
    [[nodiscard]] verdict sign(const claim& what) const { return ask(method_->sign, what); }
    [[nodiscard]] verdict check(const claim& what) const { return ask(method_->check, what); }

private:
    [[nodiscard]] verdict ask(decltype(culvert_auth::sign) question, const claim& what) const {
        const culvert_claim lent{sizeof lent,    what.purpose,       text(what.user),
                                 what.timestamp, text(what.binding), text(what.credential)};
        const auto keep = [](void* context, const culvert_verdict* given) {
            *static_cast<std::optional<verdict>*>(context) = copy_of(*given);
        };
        std::optional<verdict> answer;
        const handle asking(question(instance_.get(), &lent, keep, &answer));
        return wait_for(answer);
    }

    const culvert_auth* method_;
    handle instance_;
};

class layer {
public:
    layer(const culvert_layer& type, culvert_side side, const json& config)
        : type_(&type), instance_(checked(type.create, side, config.raw())) {}

    [[nodiscard]] stream wrap(stream lower, std::string_view secret = {}) const {
        return stream(checked(type_->wrap, instance_.get(), lower.release(), text(secret)));
    }

private:
    const culvert_layer* type_;
    handle instance_;
};

/// A transport of byte streams that listens as a server would.
class transport : pinned {
public:
    transport(const culvert_transport& type, const json& server_config)
        : type_(&type),
          listener_(receive_streams(
              stream_handler([this](stream accepted) { clients_.add(std::move(accepted)); }),
              [&](culvert_on_stream deliver, void* context) {
                  return checked(type.listen, server_config.raw(), deliver, context);
              })) {}

    /// The client's end of a new connection.
    [[nodiscard]] peer dial(const json& client_config) const {
        std::optional<std::pair<stream, std::string>> outcome;
        const outcome_handler keep = [&](stream dialed, std::string_view reason) {
            outcome.emplace(std::move(dialed), reason);
        };
        const auto dialing = receive_streams(keep, [&](culvert_on_outcome deliver, void* context) {
            return checked(type_->dial, client_config.raw(), deliver, context);
        });
        auto [dialed, reason] = wait_for(outcome);
        if (!dialed) {
            throw failure(reason);
        }
        return peer(std::move(dialed));
    }

    /// The server's end of the next connection.
    [[nodiscard]] peer accept() { return clients_.accept(); }

private:
    const culvert_transport* type_;
    backlog clients_;
    handle listener_;
};

} // namespace culvert::test
