// From a hole to a connection that carries many streams.
//
//     toward frp          QUIC; or KCP and yamux
//     between Culverts    QUIC; or KCP, TLS and yamux. Then each proves the key on the first
//     stream.
//
// The transport and the multiplexer are other plugins'.
#pragma once

#include "puncher.hpp"

#include <culvert/abi/transport.h>
#include <culvert/session.hpp>

namespace xtcp {

/// Its streams run to their end after it is gone.
struct tunnel : culvert::pinned {
    ~tunnel() {
        lifeline.finish();
        carrier.finish();
    }

    /// Whether the peer is leaving. Until then, it has the lifeline call back.
    [[nodiscard]] bool lifeline_has_ended() {
        char unexpected = 0;
        return lifeline && lifeline.read({&unexpected, 1}) != CULVERT_AGAIN;
    }

    culvert::stream carrier;
    culvert::stream lifeline; ///< Between Culverts: the stream of the proofs, which stays open.
    std::uint32_t bits = 0;   ///< Of each stream, as a leg.
    address peer{};
};

/// What an end brings to a tunnel.
struct party {
    bool is_owner = false;
    culvert::session_ref server;
    std::string secret;
    std::uint32_t layers = 0; ///< The bits that its own keys ask for.
};

class handshake : culvert::pinned {
public:
    /// Gets a tunnel, or null and the reason. It must destroy the handshake.
    using handler = std::function<void(std::unique_ptr<tunnel>, std::string)>;

    /// `own` outlives this. The caller sets the time limit.
    handshake(const party& own, hole punched, std::string protocol, handler on_done);

private:
    [[nodiscard]] culvert_side side() const noexcept {
        return own_->is_owner ? CULVERT_SERVER : CULVERT_CLIENT;
    }

    void find_transport();
    void adopt(const culvert_transport& transport);
    void find_multiplexer();
    void go_on_with(culvert::stream top);
    void on_ready(std::uint32_t events);
    [[nodiscard]] bool build_carrier();
    [[nodiscard]] bool exchange_proofs();
    void show_proof();
    void step(const std::function<void()>& action);

    const party* own_;
    hole hole_;
    std::string protocol_;
    handler on_done_;
    culvert::handle transport_;
    culvert::handle multiplexer_;
    culvert::handle adoption_;
    culvert::stream top_;
    culvert::stream lifeline_;
    bool added_tls_ = false;
    std::string binding_;
    std::string their_proof_;
    culvert::timer settled_{culvert::bind<&handshake::find_transport>(this)};
};

} // namespace xtcp
