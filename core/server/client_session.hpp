// One logged-in client, from its LoginResp to its end.
//
// The session owns its claims, its control connection, its work supply and its proxies, and
// destroying it releases them all. Relays own themselves, and go on as long as their streams do.
#pragma once

#include "io/await.hpp"
#include "server/admission.hpp"
#include "server/registrar.hpp"
#include "server/work_supply.hpp"

namespace culvert::server {

class client_session : pinned {
public:
    /// `carrier` is null without multiplexing, and else outlives this, as `shared` does.
    client_session(shared_state& shared, const origin& from, stream* carrier,
                   const admitted_client& client);
    ~client_session();

    /// Serves the client until the session is over, and tells how its connection should end.
    io::task<culvert_ending> run(stream connection);

    /// Has `errand` done by a session on any loop, and waits until that drops the ticket.
    static io::task<> visit(card_ptr target, void (client_session::*errand)(io::ticket));

    /// Keeps the ticket until the client shows a sign of life, or is ended for lack of one.
    void probe(io::ticket waiting);

    /// Ends the session, and keeps the ticket until everything is released.
    void give_way(io::ticket waiting);

    /// The same, but its relays go on: the client still has the connection that they run on.
    void step_aside(io::ticket waiting);

    /// Brings the session in line with the setup that is now in force.
    void revise(const config::changes& changed, session::aftermath& report);

    /// Takes no more users, and ends when that cuts nobody off.
    void drain();

    void accept_work(stream work);

    /// For a plugin's message. Does nothing before the login is complete.
    void send(const wire::foreign& message);

    /// Null before the login is complete, and while draining.
    [[nodiscard]] const registrar* proxies() const noexcept {
        return proxies_ ? &*proxies_ : nullptr;
    }

    /// Null until the login is complete.
    [[nodiscard]] work_supply* supply() noexcept { return supply_ ? &*supply_ : nullptr; }

    /// For work that ends with the session.
    void spawn(io::task<> work) { tasks_.spawn(std::move(work)); }

private:
    io::task<> start(stream connection);
    io::task<> claim_run_id();
    io::task<> claim_client_id();
    void on_message(wire::message received);
    io::task<> answer(wire::ping heartbeat);
    io::task<> watch_for_life();
    io::task<> wait_for_relays(std::weak_ptr<void> in_use);
    [[nodiscard]] std::uint64_t signs_of_life() const;
    void expect_heartbeat();
    void on_missed_heartbeat();
    void end(std::string_view reason, culvert_ending how);

    // Destroyed from the bottom up, so those who wait are resumed after all else is released.
    std::vector<io::ticket> waiting_for_end_;
    std::vector<io::ticket> waiting_for_life_;
    shared_state* shared_;
    stream* carrier_;
    std::shared_ptr<session_card> card_;
    std::string client_id_;
    std::size_t pool_count_;
    bool hand_over_;
    handle run_id_claim_;
    handle client_id_claim_;
    std::optional<session::control> control_;
    std::optional<work_supply> supply_;
    std::optional<registrar> proxies_;
    broker_seats seats_;
    std::uint64_t work_received_ = 0;
    std::size_t heartbeats_waiting_ = 0;
    std::optional<culvert_ending> ending_;
    io::event over_;
    io::timer heartbeat_deadline_{bind<&client_session::on_missed_heartbeat>(this)};
    io::scope tasks_;
};

} // namespace culvert::server
