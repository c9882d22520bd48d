// What is kept for each user of a UDP proxy, for as long as datagrams pass either way.
//
// A full table makes room at the cost of users who have sent only once, so a scan or a flood of
// forged addresses does not push out calls and games. The index is a tree, which no choice of
// addresses can make slow.
#pragma once

#include <culvert/abi/proxy.h>
#include <culvert/loop.hpp>

#include <cstring>
#include <list>
#include <map>

namespace culvert::udp {

template <class Flow>
class flow_table : pinned {
public:
    using key = culvert_endpoints;

    /// An idle flow lasts for `timeout`, and up to a quarter longer.
    flow_table(std::size_t most, std::chrono::microseconds timeout)
        : most_(most), tick_length_(timeout / ticks_per_timeout) {}

    [[nodiscard]] std::size_t size() const noexcept { return index_.size(); }

    /// The flow of a datagram from `user`, or for it. Null if there is none.
    Flow* from_user(const key& user) noexcept { return use(user, true); }
    Flow* to_user(const key& user) noexcept { return use(user, false); }

    /// `user` must have no flow yet.
    template <class... Arguments>
    Flow& add(const key& user, Arguments&&... arguments) {
        if (size() >= most_) {
            evict();
        }
        if (index_.empty()) {
            ticker_.start(tick_length_);
        }
        auto& added = newcomers_.emplace_back(user, now_, std::forward<Arguments>(arguments)...);
        index_.emplace(user, std::prev(newcomers_.end()));
        return added.flow;
    }

    /// `user` must have a flow.
    void erase(const key& user) noexcept {
        const auto place = index_.extract(user).mapped();
        line_of(*place).erase(place);
    }

    /// Ends the flow that is least likely to be missed. Newcomers may always have a quarter of the
    /// table, or else each would push out the one before it, ahead of its reply.
    void evict() noexcept {
        if (size() > 0) {
            erase((newcomers_.size() > size() / 4 ? newcomers_ : regulars_).front().user);
        }
    }

private:
    static constexpr std::uint32_t ticks_per_timeout = 4;

    struct record {
        template <class... Arguments>
        record(const key& whose, std::uint32_t now, Arguments&&... arguments)
            : user(whose), used_at(now), flow{std::forward<Arguments>(arguments)...} {}

        key user;
        std::uint32_t used_at;
        bool regular = false;
        Flow flow;
    };
    using line = std::list<record>; ///< Longest idle first.

    struct by_bytes {
        static_assert(std::has_unique_object_representations_v<key>);
        bool operator()(const key& one, const key& other) const noexcept {
            return std::memcmp(&one, &other, sizeof one) < 0;
        }
    };

    line& line_of(const record& member) noexcept { return member.regular ? regulars_ : newcomers_; }

    Flow* use(const key& user, bool by_user) noexcept {
        const auto found = index_.find(user);
        if (found == index_.end()) {
            return nullptr;
        }
        const auto place = found->second;
        auto& from = line_of(*place);
        place->used_at = now_;
        place->regular = place->regular || by_user;
        auto& to = line_of(*place);
        to.splice(to.end(), from, place);
        return &place->flow;
    }

    void tick() noexcept {
        ++now_;
        for (auto* each : {&newcomers_, &regulars_}) {
            while (!each->empty() && now_ - each->front().used_at > ticks_per_timeout) {
                erase(each->front().user);
            }
        }
        if (size() > 0) {
            ticker_.start(tick_length_);
        }
    }

    std::size_t most_;
    std::chrono::microseconds tick_length_;
    std::uint32_t now_ = 0; ///< In ticks.
    line newcomers_;
    line regulars_;
    std::map<key, typename line::iterator, by_bytes> index_;
    timer ticker_{bind<&flow_table::tick>(this)};
};

} // namespace culvert::udp
