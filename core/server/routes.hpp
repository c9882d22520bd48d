// Which proxies hold a key, and whose turn it is.
//
// A key leads to a roster: one proxy, or the members of one group. When its last member leaves, a
// roster stays until that member's loop has finished its step. A reload closes a proxy and opens
// its successor in one step, so users on other loops find the one or the other, and never none.
#pragma once

#include "server/target.hpp"

#include <culvert/abi/route.h>
#include <culvert/receiver.hpp>

namespace culvert::server {

struct route_key {
    std::string_view table;
    std::string_view name;
    std::string_view path;
};

[[nodiscard]] inline route_key key_from(const culvert_route_key& raw) noexcept {
    return {view(raw.table), view(raw.name), view(raw.path)};
}

/// Any thread may use it. It outlives the loops.
class routes : pinned {
    struct roster;

public:
    struct member {
        target_ptr proxy;
        stream_handler on_user; ///< Empty once it has left. Only for use on the proxy's loop.
        std::uint64_t place = 0;
    };

    /// One member, and the way to those that a user has not tried yet. It may be empty.
    struct choice {
        std::shared_ptr<const member> chosen;
        std::shared_ptr<const roster> among; ///< Null outside a group.
        std::uint64_t first_place = 0;

        explicit operator bool() const noexcept { return chosen != nullptr; }
        [[nodiscard]] choice next() const;
    };

    struct application {
        target_ptr proxy;
        stream_handler on_user;
        std::string_view terms; ///< What the members of a group must agree on. It may be secret.
        const char* other_terms = "group params invalid";
        bool sets_terms = false; ///< They replace those that the others have agreed on.
    };

    /// A proxy's place in the roster of a key. It belongs to the proxy's loop.
    class seat : pinned {
    public:
        /// Throws `conflict`.
        seat(routes& all, const route_key& key, application applying);
        ~seat();

        [[nodiscard]] choice own() const { return {member_, roster_, member_->place}; }

    private:
        std::shared_ptr<member> member_;
        std::shared_ptr<roster> roster_;
    };

    /// The next member for that table and name, and the longest prefix of the path.
    [[nodiscard]] choice find(const route_key& key, bool takes_turn = true);

    /// The session of some proxy in `table`, or null.
    [[nodiscard]] card_ptr any_holder(std::string_view table) const;

private:
    struct text_hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    template <class T>
    using by_text = std::unordered_map<std::string, T, text_hash, std::equal_to<>>;
    using by_prefix = std::map<std::string, std::shared_ptr<roster>, std::less<>>;

    [[nodiscard]] const std::shared_ptr<roster>* match(const route_key& key) const;
    void remove_if_deserted(const roster& left);

    mutable std::mutex lock_;
    by_text<by_text<by_prefix>> tables_;
    std::uint64_t places_given_ = 0;
};

} // namespace culvert::server
