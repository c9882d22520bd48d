// One try for a direct path, at either end: the pre-check (visitors only), STUN, the exchange with
// the server, punching, and the handshake. Nothing is looked up before the server has agreed.
#pragma once

#include "discovery.hpp"
#include "handshake.hpp"

#include <optional>

namespace xtcp {

/// What the keys of a proxy or a visitor say about its attempts.
struct settings {
    settings(bool is_owner, culvert::session_ref server, culvert::value definition,
             std::string name_on_server);

    party own;
    std::string label; ///< Starts its log lines.
    std::string proxy_name;
    std::string protocol; ///< Visitors choose it.
    bool offers_own_addresses;
};

/// An owner's answer to a call that it cannot follow, so that the visitor need not wait.
void decline(const settings& chosen, const std::string& sid, const std::string& reason);

class attempt : culvert::pinned {
public:
    struct outcome {
        std::unique_ptr<tunnel> made;
        std::string error;
        bool is_refusal = false; ///< By the server: trying again at once will not help.
    };

    /// It must destroy the attempt.
    using handler = std::function<void(outcome)>;

    /// A visitor's. `chosen` outlives this. Throws `failure` if the client is not logged in.
    attempt(const settings& chosen, handler on_done);

    /// An owner's, which the server has called for.
    attempt(const settings& chosen, const nat_hole_sid& call, handler on_done);

    /// Whether it waits for an answer of the server's.
    [[nodiscard]] bool is_asking() const noexcept { return watcher_ != nullptr; }

private:
    using reply_handler = void (attempt::*)(const nat_hole_resp&);

    [[nodiscard]] nat_hole_visitor signed_request() const;
    template <class Message>
    [[nodiscard]] bool ask(Message question, milliseconds patience, reply_handler then);
    void on_message(std::uint8_t type, culvert_text body);

    void on_pre_check(const nat_hole_resp& reply);
    void discover(std::uint16_t servers_port);
    void on_discovered(std::vector<address> mapped, const std::string& error);
    void on_orders(const nat_hole_resp& plan);
    void on_punched(hole made, const std::string& error);
    void report(nat_hole_report what) const;

    void expect(milliseconds patience, std::string complaint);
    void give_up_early(const std::string& reason);
    void on_deadline();
    void fail(std::string error, bool is_refusal = false);

    const settings* chosen_;
    handler on_done_;
    std::string sid_;
    std::string protocol_;
    std::string summary_; ///< Of the orders, for an error.
    whereabouts own_;

    culvert::handle watcher_; ///< While a question is open.
    std::string transaction_id_;
    reply_handler on_reply_ = nullptr;

    culvert::udp_socket socket_;
    std::optional<discovery> discovery_;
    std::optional<puncher> puncher_;
    std::optional<handshake> handshake_;
    std::string complaint_;
    std::optional<culvert::timer> deadline_; ///< For the steps that have none of their own.
};

} // namespace xtcp
