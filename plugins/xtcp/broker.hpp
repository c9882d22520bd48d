// The server's part: it checks a visitor, calls the owner, and gives both their orders.
//
// A meeting belongs to the visitor's session, and lives on its loop. The owner's messages find it
// by its sid, and count only if they come from the owner's session.
#pragma once

#include "tactics.hpp"

#include <culvert/threads.hpp>
#include <culvert/visitor.hpp>

namespace xtcp {

class meeting;

/// Any loop may use it.
class broker : culvert::pinned {
public:
    struct venue {
        culvert_thread* home;
        std::weak_ptr<meeting> held; ///< Only to be locked on `home`.
        culvert::session_ref owner;
        culvert::session_ref visitor;
    };

    broker(culvert_side side, culvert::value config);

    [[nodiscard]] std::uint16_t stun_port() const noexcept { return stun_port_; }

    void list(const std::string& sid, venue where);
    void unlist(const std::string& sid);
    [[nodiscard]] std::optional<venue> find(const std::string& sid);

    [[nodiscard]] history::choice choose(const pair_of_ends& ends);
    void reward(const history::choice& made);

private:
    std::uint16_t stun_port_;
    std::mutex lock_;
    history history_;
    std::map<std::string, venue> venues_;
};

/// The broker's dealings with one client.
class broker_seat : culvert::pinned {
public:
    broker_seat(broker& shared, culvert::session_ref client) noexcept
        : shared_(&shared), client_(client) {}

    void on_message(char type, std::string_view body);

private:
    void on_visitor(const nat_hole_visitor& request);

    /// Throws `failure`.
    [[nodiscard]] culvert::route admit(const nat_hole_visitor& request) const;

    broker* shared_;
    culvert::session_ref client_;
    std::map<std::string, std::shared_ptr<meeting>> meetings_; ///< As a visitor, by sid.
};

} // namespace xtcp
