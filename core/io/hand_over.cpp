#include "io/hand_over.hpp"

#include "io/pipe.hpp"
#include "io/relay.hpp"
#include "io/socket.hpp"

namespace culvert::io {

void hand_over(stream moving, loop& there, stream_handler receiver) {
    moving.on_ready({});
    if (there.is_current()) {
        receiver(std::move(moving));
        return;
    }
    const auto peer = moving.peer();
    auto* bare = socket::from(moving.raw());
    if (auto connection = bare != nullptr ? bare->detach() : descriptor()) {
        there.post(
            [connection = std::move(connection), peer, receiver = std::move(receiver)]() mutable {
                receiver(socket::adopt(std::move(connection), peer, socket::state::connected));
            });
        return;
    }
    auto ends = make_pipe(there, peer, moving.local());
    there.post([far = std::move(ends.far), receiver = std::move(receiver)]() mutable {
        receiver(std::move(far));
    });
    relay(std::move(moving), std::move(ends.near), tunnel_end::half_close, nullptr);
}

} // namespace culvert::io
