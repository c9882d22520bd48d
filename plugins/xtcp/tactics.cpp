#include "tactics.hpp"

namespace xtcp {
namespace {

using namespace std::chrono_literals;

constexpr std::array opener_ttls{7, 4, 0};
constexpr int widest_guess = 10;
constexpr int narrow_guess = 2;
constexpr int random_ports_tried = 1000;
constexpr int sockets_opened = 256;
constexpr int best_score = 10;

bool uses_chance(int mode) {
    return mode == 2 || mode == 4;
}

void add_plain(std::vector<tactic>& all, bool owner_is_public, bool visitor_is_public) {
    const auto add = [&](bool owner_sends, int ttl, milliseconds delay) {
        const bool receiver_is_public =
            owner_sends ? visitor_is_public && !owner_is_public : owner_is_public;
        all.push_back({.owner_sends = owner_sends,
                       .ttl = ttl,
                       .delay = delay,
                       .score = receiver_is_public ? 1 : 0});
    };
    for (const int ttl : opener_ttls) {
        add(true, ttl, 0s);
        add(false, ttl, 0s);
    }
    for (const bool owner_sends : {true, false}) {
        add(owner_sends, 0, 5s);
        add(owner_sends, 0, 10s);
    }
}

void add_mode(std::vector<tactic>& all, int mode, bool owner_sends) {
    for (const int ttl : opener_ttls) {
        all.push_back({.mode = mode,
                       .owner_sends = owner_sends,
                       .ttl = ttl,
                       .delay = uses_chance(mode) ? 3s : 0s});
        if (mode == 1) {
            all.push_back({.mode = mode, .owner_sends = owner_sends, .ttl = ttl, .delay = 2s});
        }
    }
}

void add_for_one_hard(std::vector<tactic>& all, const nat_class& owner, const nat_class& visitor) {
    const bool is_regular = owner.is_regular() || visitor.is_regular();
    for (const int mode : is_regular ? std::array{1, 2} : std::array{2, 1}) {
        add_mode(all, mode, owner.is_hard() == (mode == 1));
    }
    add_plain(all, owner.is_public, visitor.is_public);
}

void add_for_two_hard(std::vector<tactic>& all, const nat_class& owner, const nat_class& visitor) {
    if (!owner.is_regular() && !visitor.is_regular()) {
        add_plain(all, false, false);
        add_mode(all, 1, true);
    }
    if (owner.is_regular() == visitor.is_regular()) {
        add_mode(all, 3, true);
        add_mode(all, 3, false);
    }
    if (owner.is_regular() || visitor.is_regular()) {
        add_mode(all, 4, owner.is_regular());
    }
}

/// How far from the peer's last port an end is to guess.
int guess_of(int mode, bool sends) {
    if (mode == 3 || (mode == 1 && !sends)) {
        return widest_guess;
    }
    return mode == 4 && !sends ? narrow_guess : 0;
}

port_range clipped(int first, int last) {
    return {static_cast<std::uint16_t>(std::clamp(first, 1, 65535)),
            static_cast<std::uint16_t>(std::clamp(last, 1, 65535))};
}

/// Culverts try ports faster than frp, and so know sooner that it is in vain.
milliseconds patience_for(int mode, bool are_culverts) {
    if (are_culverts) {
        return uses_chance(mode) ? 5s : 3s;
    }
    return uses_chance(mode) ? 35s : 5s;
}

std::string name_of(const whereabouts& end) {
    const auto kind = classify(end);
    return culvert::ip_text(end.mapped.front()) + kind.behavior() +
           (kind.is_regular() ? " regular " : " ");
}

} // namespace

std::vector<tactic> tactics_for(const pair_of_ends& ends) {
    const auto owner = classify(ends.owner);
    const auto visitor = classify(ends.visitor);
    std::vector<tactic> all;
    if (ends.are_culverts && owner.spread == 1 && visitor.spread == 1) {
        all.push_back({.mode = 3, .owner_sends = true, .ttl = opener_ttls[0], .in_step = true});
    }
    if (owner.is_hard() && visitor.is_hard()) {
        add_for_two_hard(all, owner, visitor);
    } else if (owner.is_hard() || visitor.is_hard()) {
        add_for_one_hard(all, owner, visitor);
    } else {
        add_plain(all, owner.is_public, visitor.is_public);
    }
    return all;
}

orders orders_for(const tactic& chosen, const pair_of_ends& ends, bool for_owner) {
    const auto& peer = for_owner ? ends.visitor : ends.owner;
    orders given{.sends = for_owner == chosen.owner_sends,
                 .mode = chosen.mode,
                 .patience = patience_for(chosen.mode, ends.are_culverts)};
    if (given.sends) {
        given.delay = chosen.delay;
        given.random_ports = uses_chance(chosen.mode) ? random_ports_tried : 0;
    } else {
        given.ttl = chosen.ttl;
        given.extra_sockets = uses_chance(chosen.mode) ? sockets_opened : 0;
        given.patience += ends.are_culverts ? 0s : chosen.delay;
    }
    const int last = peer.mapped.back().port;
    if (chosen.in_step) {
        given.ports = {clipped(last + 1, last + widest_guess)};
    } else if (const int guess = guess_of(chosen.mode, given.sends); guess > 0) {
        const int reach = std::min(classify(peer).spread + 5, guess);
        given.ports = {clipped(last - reach, last + reach)};
    }
    return given;
}

history::choice history::choose(const pair_of_ends& ends, instant now) {
    while (!by_age_.empty() &&
           (now - by_age_.begin()->first > kept_for_ || by_age_.size() >= most_pairs)) {
        by_pair_.erase(by_age_.extract(by_age_.begin()).mapped());
    }
    const auto pair = name_of(ends.owner) + name_of(ends.visitor) + (ends.are_culverts ? "+" : "");
    auto& known = by_pair_[pair];
    if (known.tactics.empty()) {
        known.tactics = tactics_for(ends);
    } else {
        by_age_.erase(known.used);
    }
    known.used = by_age_.emplace(now, pair);
    const auto best = std::ranges::max_element(known.tactics, {}, &tactic::score);
    --best->score;
    return {pair, static_cast<std::size_t>(best - known.tactics.begin()), *best};
}

void history::reward(const choice& made) {
    const auto known = by_pair_.find(made.pair);
    if (known != by_pair_.end() && made.index < known->second.tactics.size()) {
        auto& score = known->second.tactics[made.index].score;
        score = std::min(score + 2, best_score);
    }
}

} // namespace xtcp
