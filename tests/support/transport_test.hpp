// A fixture that finds a transport as another plugin would, and runs it on real sockets.
#pragma once

#include "plugin/lookup.hpp"
#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <culvert/lookup.hpp>
#include <culvert/transport.hpp>

namespace culvert::test {

class transport_test : public loop_test {
protected:
    transport_test() {
        plugin::offer_for_lookup(
            {tools->shared_configuration(), &tools->configuration().plugins()});
    }

    /// Null, with the reason in `refusal`, if there is none.
    const culvert_transport* transport_named(std::string_view name) {
        std::optional<const culvert_transport*> found;
        held = look_up<culvert_transport>(CULVERT_TRANSPORT_ID, name,
                                          [&](const auto* table, std::string_view reason) {
                                              found = table;
                                              refusal = reason;
                                          });
        EXPECT_TRUE(run_until([&] { return found.has_value(); }));
        return found.value_or(nullptr);
    }

    stream_pair on_handed_sockets(std::string_view name) {
        const auto* const table = transport_named(name);
        udp_socket one({.host = "127.0.0.1"});
        udp_socket other({.host = "127.0.0.1"});
        const std::array places{one.local(), other.local()};
        const auto adopt = [&](culvert_side side, udp_socket& given, address peer, stream& into) {
            const outcome_handler keep = [&](stream made, auto) { into = std::move(made); };
            return receive_streams(keep, [&](culvert_on_outcome deliver, void* context) {
                return checked(table->adopt, tools->config().raw(), side, given.release().release(),
                               &peer, deliver, context);
            });
        };
        stream_pair ends;
        const auto dialing = adopt(CULVERT_CLIENT, one, places[1], ends.near);
        const auto accepting = adopt(CULVERT_SERVER, other, places[0], ends.far);
        EXPECT_TRUE(run_until([&] { return ends.near && ends.far; }));
        return ends;
    }

    std::shared_ptr<const session::setup> tools = load_setup(CULVERT_CLIENT, "");
    handle held;
    std::string refusal;
};

} // namespace culvert::test
