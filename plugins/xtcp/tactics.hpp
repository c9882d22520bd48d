// The server's choice of how a pair of ends is to punch. The modes are frp's:
//
//     0   The receiver opens its NAT toward the sender's mapped address.
//     1   ... toward the ports around the last one of the sender, whose NAT counts up.
//     2   ... from 256 sockets, and the sender tries random ports until it hits one.
//     3   Both try the ports around the other's last one.
//     4   1 and 2 together.
//
// Each has variants. One that has just failed goes to the back, and one that worked to the front.
#pragma once

#include "messages.hpp"

#include <map>

namespace xtcp {

struct pair_of_ends {
    whereabouts owner; ///< Both have two mapped addresses or more.
    whereabouts visitor;
    bool are_culverts = false;
};

struct tactic {
    int mode = 0;
    bool owner_sends = false;
    int ttl = 0;
    milliseconds delay{};

    /// Ours, for two NATs that count up by one. Each end tries the other's next ports in order, so
    /// that the mappings which they use up fit each other. With frp's ranges they never do.
    bool in_step = false;

    int score = 0;
};

/// In the order in which those of one score are tried.
[[nodiscard]] std::vector<tactic> tactics_for(const pair_of_ends& ends);

[[nodiscard]] orders orders_for(const tactic& chosen, const pair_of_ends& ends, bool for_owner);

/// The scores of the tactics, for the pairs of IPs and classes that were seen lately.
class history {
public:
    using instant = std::chrono::steady_clock::time_point;

    struct choice {
        std::string pair;
        std::size_t index = 0;
        tactic chosen;
    };

    static constexpr std::size_t most_pairs = 10'000;

    explicit history(std::chrono::hours kept_for) noexcept : kept_for_(kept_for) {}

    /// Counts as a failure until it is rewarded.
    [[nodiscard]] choice choose(const pair_of_ends& ends, instant now);
    void reward(const choice& made);

    [[nodiscard]] std::size_t size() const noexcept { return by_pair_.size(); }

private:
    using by_age = std::multimap<instant, std::string>;

    struct record {
        std::vector<tactic> tactics;
        by_age::iterator used;
    };

    std::chrono::hours kept_for_;
    std::map<std::string, record> by_pair_;
    by_age by_age_;
};

} // namespace xtcp
