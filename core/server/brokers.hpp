// Getting a client's control messages to the plugins that own them (abi/session.h).
//
// A broker is loaded and made by the first message for it. Each session that sends it one has a
// seat there, until the session ends or a reload outdates the broker.
#pragma once

#include "server/claims.hpp"
#include "session/setup.hpp"

#include <list>

namespace culvert::server {

struct broker {
    plugin::provision provided;
    const culvert_broker* table = nullptr;
    handle instance;
};

/// Any thread may use it.
class brokers : pinned {
public:
    explicit brokers(const session::current_setup& tools) noexcept : tools_(&tools) {}

    /// Loads those that take messages of this type, off the loop. Throws `failure`.
    io::task<> load_for(char type) const;

    /// Throws `failure`.
    [[nodiscard]] std::vector<std::shared_ptr<const broker>> takers_of(char type);

    /// After the setup has been replaced.
    void revise(const config::changes& changed);

private:
    const session::current_setup* tools_;
    std::mutex lock_;
    std::map<std::string, std::shared_ptr<const broker>> made_;
};

/// Those of one session.
class broker_seats : pinned {
public:
    broker_seats(brokers& all, card_ptr owner) noexcept : all_(&all), owner_(std::move(owner)) {}

    /// In order. A message that no plugin takes is passed over, as in frp.
    void take(wire::foreign message);

    void revise(const config::changes& changed);

private:
    struct seat {
        std::shared_ptr<const broker> at;
        handle joined;
    };

    io::task<> work_through_queue();
    void deliver(const wire::foreign& message);

    brokers* all_;
    card_ptr owner_;
    std::map<const broker*, seat> seats_;
    std::list<wire::foreign> queue_; ///< Not empty only while a plugin loads.
    io::scope working_;
};

} // namespace culvert::server
