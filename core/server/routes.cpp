#include "server/routes.hpp"

#include <culvert/secret.hpp>

namespace culvert::server {

/// The lock of `all` guards it.
struct routes::roster {
    using lineup = std::map<std::uint64_t, std::shared_ptr<member>>;

    /// Goes round. There must be members.
    [[nodiscard]] lineup::const_iterator after(std::uint64_t place) const {
        const auto found = members.upper_bound(place);
        return found != members.end() ? found : members.begin();
    }

    [[nodiscard]] const std::shared_ptr<member>& next_in_turn() const {
        if (members.size() <= 1) {
            return members.empty() ? last_to_leave : members.begin()->second;
        }
        auto next = after(last_turn);
        for (auto others = members.size(); others > 0 && next->second->proxy->is_resting();
             --others) {
            next = after(next->first);
        }
        return next->second;
    }

    routes* all;
    std::string table;
    std::string name;
    std::string prefix;
    std::string group;
    std::string terms;
    lineup members; ///< By their places.
    std::uint64_t last_turn = 0;
    std::shared_ptr<member> last_to_leave;
    std::size_t leaving = 0; ///< Those whose step is not over.
};

routes::choice routes::choice::next() const {
    if (!among) {
        return {};
    }
    const std::scoped_lock guard(among->all->lock_);
    if (among->members.empty()) {
        return {};
    }
    // Unsigned differences are distances round the circle, whoever has come or gone meanwhile.
    const auto& [place, found] = *among->after(chosen->place);
    const bool is_untried = place - first_place > chosen->place - first_place;
    return is_untried ? choice{found, among, first_place} : choice{};
}

routes::seat::seat(routes& all, const route_key& key, application applying)
    : member_(std::make_shared<member>(member{applying.proxy, std::move(applying.on_user)})) {
    const auto& group = applying.proxy->group;
    const std::scoped_lock guard(all.lock_);
    auto& listed =
        all.tables_[std::string(key.table)][std::string(key.name)][std::string(key.path)];
    if (!listed || listed->members.empty()) {
        listed = std::make_shared<roster>(roster{&all, std::string(key.table),
                                                 std::string(key.name), std::string(key.path),
                                                 group, std::string(applying.terms)});
    } else if (const auto& holder = listed->members.rbegin()->second->proxy;
               group.empty() || group != listed->group || holder == applying.proxy) {
        throw conflict("router config conflict", holder->owner);
    } else if (applying.sets_terms) {
        listed->terms = applying.terms;
    } else if (!same_secret(applying.terms, listed->terms)) {
        throw conflict(applying.other_terms, holder->owner);
    }
    roster_ = listed;
    member_->place = ++all.places_given_;
    roster_->members.emplace(member_->place, member_);
}

routes::seat::~seat() {
    member_->on_user = nullptr;
    const std::scoped_lock guard(roster_->all->lock_);
    roster_->members.erase(member_->place);
    ++roster_->leaving;
    roster_->last_to_leave = member_;
    member_->proxy->owner->home->post([left = roster_] {
        const std::scoped_lock later(left->all->lock_);
        if (--left->leaving == 0) {
            left->last_to_leave.reset();
            left->all->remove_if_deserted(*left);
        }
    });
}

/// A successor may have a roster of its own in that place by now, or may have come and gone.
void routes::remove_if_deserted(const roster& left) {
    const auto* listed = match({left.table, left.name, left.prefix});
    if (!left.members.empty() || listed == nullptr || listed->get() != &left) {
        return;
    }
    auto& names = tables_[left.table];
    auto& prefixes = names[left.name];
    prefixes.erase(left.prefix);
    if (prefixes.empty()) {
        names.erase(left.name);
    }
    if (names.empty()) {
        tables_.erase(left.table);
    }
}

const std::shared_ptr<routes::roster>* routes::match(const route_key& key) const {
    const auto names = tables_.find(key.table);
    if (names == tables_.end()) {
        return nullptr;
    }
    const auto named = names->second.find(key.name);
    if (named == names->second.end()) {
        return nullptr;
    }
    // The last entry up to the path is its longest prefix, or has that in common with it.
    const auto& prefixes = named->second;
    auto path = key.path;
    for (auto found = prefixes.upper_bound(path); found != prefixes.begin();
         found = prefixes.upper_bound(path)) {
        const auto& [prefix, listed] = *--found;
        if (path.starts_with(prefix)) {
            return &listed;
        }
        path = {path.begin(), std::ranges::mismatch(path, prefix).in1};
    }
    return nullptr;
}

routes::choice routes::find(const route_key& key, bool takes_turn) {
    const std::scoped_lock guard(lock_);
    const auto* listed = match(key);
    if (listed == nullptr) {
        return {};
    }
    const auto& chosen = (*listed)->next_in_turn();
    if (takes_turn) {
        (*listed)->last_turn = chosen->place;
    }
    return {chosen, (*listed)->group.empty() ? nullptr : *listed, chosen->place};
}

card_ptr routes::any_holder(std::string_view table) const {
    const std::scoped_lock guard(lock_);
    if (const auto names = tables_.find(table); names != tables_.end()) {
        const auto& members = names->second.begin()->second.begin()->second->members;
        return members.empty() ? nullptr : members.begin()->second->proxy->owner;
    }
    return nullptr;
}

} // namespace culvert::server
