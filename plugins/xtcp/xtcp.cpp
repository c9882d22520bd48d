// The `xtcp` proxy type: a TCP service that visitors reach directly.
//
//     visitor ── asks ──▶ broker ── a sid, on a work connection ──▶ owner
//        │                  │ picks a tactic from both ends' addresses  │
//     discovery ◀───────────┴── orders ───────────────────────────▶ discovery      (STUN)
//     puncher   ◀═══════════════ probes ══════════════════════════▶ puncher
//     handshake ◀═══════════════ QUIC or KCP, and proofs ═════════▶ handshake
//
// attempt.hpp leads either end through these steps.

#include "broker.hpp"
#include "discover_command.hpp"
#include "owner.hpp"
#include "stun_front.hpp"
#include "visitor.hpp"

#include <culvert/front.hpp>

CULVERT_PLUGIN(culvert::proxy_type<xtcp::owner_entry, xtcp::owner_service>("xtcp"),
               culvert::visitor_type<xtcp::visitor>("xtcp"),
               culvert::broker_type<xtcp::broker, xtcp::broker_seat>("xtcp"),
               culvert::front_type<xtcp::stun_front>("stun"),
               culvert::command_type<xtcp::discover_command>("client nathole"))
