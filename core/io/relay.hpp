// The relay: copies bytes both ways between two streams until they end or one is cut.
#pragma once

#include <culvert/stream.hpp>

#include <atomic>
#include <functional>

namespace culvert::io {

/// What the relays of one proxy add up to. Any thread may read it while they run.
struct traffic {
    std::atomic<std::uint64_t> bytes_to_tunnel = 0;
    std::atomic<std::uint64_t> bytes_from_tunnel = 0;
    std::atomic<std::uint64_t> open_connections = 0;
    std::atomic<std::uint64_t> total_connections = 0;

    /// Told why, on the relay's loop, when a relay is cut.
    std::function<void(std::string_view)> on_cut;

    /// Held for as long as any of these relays runs.
    std::shared_ptr<void> kept;
};

/// What the end of input on the tunnel means.
enum class tunnel_end : std::uint8_t {
    half_close, ///< The other direction goes on.
    full_close, ///< As frp means it: the connection is over, and the peer awaits our end.
};

/// The relay owns both streams, and itself. It reads only what the other side can take, passes an
/// end on as an end and a cut as a reset, and holds no buffer while idle. `counted` may be null.
void relay(stream outer, stream tunnel, tunnel_end meaning, std::shared_ptr<traffic> counted);

} // namespace culvert::io
