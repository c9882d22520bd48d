// Providing a transport. `Transport` has two static functions, which may throw:
//
//     handle listen(value config, stream_handler on_accept);
//     handle dial(value config, outcome_handler on_dialed);
//
// One that can run on a UDP socket which is handed to it has a third:
//
//     handle adopt(value config, culvert_side side, udp_socket socket, const address& peer,
//                  outcome_handler on_connected);
#pragma once

#include <culvert/abi/transport.h>
#include <culvert/datagram.hpp>
#include <culvert/plugin.hpp>
#include <culvert/receiver.hpp>
#include <culvert/value.hpp>

namespace culvert {

template <class Transport>
constexpr decltype(culvert_transport::adopt) adopt_function() noexcept {
    if constexpr (requires { &Transport::adopt; }) {
        return [](const culvert_value* config, culvert_side side, culvert_handle* socket,
                  const address* peer, culvert_on_outcome on_connected, void* context,
                  culvert_error* error) noexcept {
            return guarded(error, [&] {
                return Transport::adopt(value(config), side, udp_socket(handle(socket)), *peer,
                                        as_handler(on_connected, context))
                    .release();
            });
        };
    } else {
        return nullptr;
    }
}

template <class Transport>
provision transport_type(std::string_view name) noexcept {
    static constexpr culvert_transport table{
        .size = sizeof(culvert_transport),
        .listen =
            [](const culvert_value* config, culvert_on_stream on_accept, void* context,
               culvert_error* error) noexcept {
                return guarded(error, [&] {
                    return Transport::listen(value(config), as_handler(on_accept, context))
                        .release();
                });
            },
        .dial =
            [](const culvert_value* config, culvert_on_outcome on_dialed, void* context,
               culvert_error* error) noexcept {
                return guarded(error, [&] {
                    return Transport::dial(value(config), as_handler(on_dialed, context)).release();
                });
            },
        .adopt = adopt_function<Transport>(),
    };
    return {CULVERT_TRANSPORT_ID, name, &table};
}

} // namespace culvert
