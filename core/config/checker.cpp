#include "config/checker.hpp"

#include "config/wording.hpp"
#include "plugin/letter_case.hpp"
#include "plugin/printable.hpp"

#include <fmt/format.h>

namespace culvert::config {
namespace {

using nlohmann::json;

/// Advice costs a search of the whole schema, and nobody reads more of it than this.
constexpr std::size_t most_advice = 200;

const std::string& type_of(const json& key) {
    return key["type"].get_ref<const std::string&>();
}

const json::object_t& properties_of(const json& group) {
    static const json::object_t none;
    const auto found = group.find("properties");
    return found == group.end() ? none : found->get_ref<const json::object_t&>();
}

/// As in frp, null, 0 and "" ask for the default.
bool is_unset(const node& written, const json& key) {
    if (!written.is_zero()) {
        return false;
    }
    const std::string& type = type_of(key);
    return written.is<std::nullptr_t>() || (written.is<std::string>() && type == "string") ||
           (written.is<std::int64_t>() && (type == "integer" || type == "number"));
}

bool is_empty_list(const node& written) {
    return written.is<node::array>() && written.children.empty();
}

bool is_blank(const node& written) {
    return written.is_zero() ||
           (written.is<node::object>() && std::ranges::all_of(written.children, is_blank));
}

/// The part of `key`'s `x-if` that its siblings in `group` do not meet, in words. Empty if none.
std::string unmet_condition(const json& key, const json& group,
                            const std::map<std::string_view, const node*>& given) {
    const auto conditions = key.find("x-if");
    if (conditions == key.end()) {
        return "";
    }
    for (const auto& [sibling, wanted] : conditions->items()) {
        const auto written = given.find(sibling);
        const auto known = properties_of(group).find(sibling);
        const bool holds = written != given.end()
                               ? wanted == std::string(written->second->text())
                               : known != properties_of(group).end() &&
                                     wanted == known->second.value("default", json());
        if (!holds) {
            return fmt::format("{} is not {}", sibling, wanted.dump());
        }
    }
    return "";
}

/// Null for an object or an array.
json scalar_of(const node& written) {
    return std::visit(
        []<class Held>(const Held& held) {
            if constexpr (std::is_empty_v<Held>) {
                return json();
            } else {
                return json(held);
            }
        },
        written.value);
}

/// Comes before Valijson, whose patterns overflow the stack on a long text, and which like any C
/// function stops reading at a NUL.
bool is_safe_text(std::string_view text, const json& key) {
    const auto limit = key.find("maxLength");
    return (limit == key.end() || text.size() <= limit->get<std::size_t>()) &&
           text.find('\0') == std::string_view::npos;
}

} // namespace

json checker::check(const location& at, const json& key) {
    if (schema::is_entry(key)) {
        return check_entry(at, whole_->keys_of(key));
    }
    const node& written = *at.written;
    if (written.is<node::object>() && type_of(key) == "object") {
        const auto values = key.find("additionalProperties");
        return values == key.end() ? check_group(at, key) : check_map(at, *values);
    }
    json value = written.is<node::array>() && type_of(key) == "array" ? check_array(at, key)
                                                                      : scalar_of(written);
    if (is_safe_text(written.text(), key) && accepts(key, value)) {
        return value;
    }
    report_refusal(at, key, written);
    return {};
}

json checker::check_entry(const location& at, const typed_keys& types) {
    const node* type = at.written->find("type");
    const json& type_key = types.any["properties"]["type"];
    const auto keys = type == nullptr || is_unset(*type, type_key)
                          ? types.by_type.find(type_key.value("default", ""))
                          : types.by_type.find(type->text());
    type_is_unknown_ = keys == types.by_type.end();
    json entry = check(at, type_is_unknown_ ? types.any : keys->second);
    type_is_unknown_ = false;
    return entry;
}

json checker::check_group(const location& at, const json& group) {
    const members given = given_members(at, group);
    if (!is_unused_ && (at.written != nullptr || group.contains("x-if"))) {
        check_presence(at, group, given);
        check_exclusions(at, group, given);
    }
    json::object_t result;
    for (const auto& [name, key] : properties_of(group)) {
        const auto written = given.find(name);
        if (const auto unmet = unmet_condition(key, group, given); !unmet.empty()) {
            if (written != given.end()) {
                check_unused(at.member(name, written->second), key, unmet);
            }
            continue;
        }
        json value = written == given.end() ? default_of(at, name, key)
                                            : check(at.member(name, written->second), key);
        if (!value.is_null()) {
            result.emplace_hint(result.end(), name, std::move(value));
        }
    }
    return result;
}

json checker::check_map(const location& at, const json& values) {
    json result = json::object();
    members seen;
    for (const node& member : at.written->children) {
        if (is_first(seen, member.key, member, at) && !member.is<std::nullptr_t>()) {
            result[member.key] = check(at.member(plugin::printable(member.key), &member), values);
        }
    }
    return result;
}

json checker::check_array(const location& at, const json& key) {
    json::array_t result(at.written->children.size());
    for (std::size_t index = 0; index < result.size(); ++index) {
        result[index] = check(at.element(index), key["items"]);
    }
    return result;
}

void checker::check_unused(const location& at, const json& key, std::string_view reason) {
    const bool was_unused = std::exchange(is_unused_, true);
    std::ignore = check(at, key);
    is_unused_ = was_unused;
    if (!was_unused && !is_blank(*at.written)) {
        found_->warning(at, fmt::format("has no effect, since {}", reason));
    }
}

json checker::default_of(const location& parent, std::string_view name, const json& key) {
    if (key.contains("properties") && !key.contains("x-source")) {
        return check_group(parent.member(name, nullptr), key);
    }
    const auto fallback = key.find("default");
    if (fallback == key.end()) {
        return {};
    }
    // The plugin that a default names may have been removed.
    if (key.contains("x-names") && !accepts(key, *fallback)) {
        report_refusal(parent[name], key, {.value = fallback->get<std::string>()});
    }
    return *fallback;
}

/// The known members that are set, by their names in the schema.
checker::members checker::given_members(const location& at, const json& group) {
    members given;
    if (at.written == nullptr) {
        return given;
    }
    const json::object_t& properties = properties_of(group);
    for (const node& member : at.written->children) {
        const auto known = std::ranges::find_if(properties, [&](const auto& property) {
            return plugin::same_but_for_case(property.first, member.key);
        });
        if (known == properties.end()) {
            report_unknown(at.member(plugin::printable(member.key), &member), group);
        } else {
            is_first(given, known->first, member, at);
        }
    }
    std::erase_if(given, [&](const auto& member) {
        return is_unset(*member.second, properties.find(member.first)->second);
    });
    return given;
}

void checker::check_presence(const location& at, const json& group, const members& given) {
    const auto require = [&](const json& names, const std::string& reason) {
        for (const json& entry : names) {
            const auto name = entry.get<std::string_view>();
            const json& key = group["properties"][name];
            if (!given.contains(name) && !key.contains("default")) {
                found_->error(at[name], reason + "; expected " + expectation(key));
            }
        }
    };
    if (const auto required = group.find("required"); required != group.end()) {
        require(*required, "required");
    }
    if (const auto choices = group.find("x-required-any"); choices != group.end()) {
        const auto names = choices->get<std::vector<std::string_view>>();
        if (std::ranges::none_of(names, [&](auto name) {
                const auto found = given.find(name);
                return found != given.end() && !is_empty_list(*found->second);
            })) {
            found_->error(at, fmt::format("expected {}", fmt::join(names, " or ")));
        }
    }
    if (const auto dependencies = group.find("dependencies"); dependencies != group.end()) {
        for (const auto& [name, needed] : dependencies->items()) {
            if (given.contains(name)) {
                require(needed, "required with " + name);
            }
        }
    }
}

void checker::check_exclusions(const location& at, const json& group, const members& given) {
    for (const auto& [name, written] : given) {
        for (const json& entry : group["properties"][name].value("x-excludes", json::array())) {
            const auto other = given.find(entry.get<std::string_view>());
            if (other != given.end() && !is_blank(*other->second) &&
                unmet_condition(group["properties"][name], group, given).empty()) {
                found_->error(at[other->first], fmt::format("cannot be set beside {}", name));
            }
        }
    }
}

bool checker::accepts(const json& key, const json& value) {
    auto compiled = validators_.find(&key);
    if (compiled == validators_.end()) {
        compiled = validators_.emplace(&key, plugin::validator::shallow(key)).first;
    }
    return compiled->second.accepts(value);
}

bool checker::is_first(members& seen, std::string_view name, const node& member,
                       const location& parent) {
    const auto [entry, is_new] = seen.emplace(name, &member);
    if (!is_new) {
        // A format may hand members over in another order than the file's.
        const auto [first, second] = std::ranges::minmax({entry->second, &member}, {}, &node::line);
        found_->error(parent.member(plugin::printable(name), second),
                      fmt::format("given twice; the first is on line {}", first->line));
    }
    return is_new;
}

void checker::report_refusal(const location& at, const json& key, const node& written) {
    const auto removal = removed_ == nullptr
                             ? std::nullopt
                             : removed_->of_provision(key.value("x-names", ""), written.text());
    found_->error(at, removal ? *removal : refusal(key, written));
}

void checker::report_unknown(const location& at, const json& group) {
    if (type_is_unknown_) {
        return;
    }
    if (const auto removal = removed_ == nullptr ? std::nullopt : removed_->of_key(at.path)) {
        found_->error(at, *removal);
        return;
    }
    const bool advise = whole_ != nullptr && ++unknown_keys_ <= most_advice;
    const std::string message =
        "unknown key" + (advise ? advice_on_unknown_key(at, group, *whole_) : "");
    if (strict_) {
        found_->error(at, message);
    } else {
        found_->warning(at, message);
    }
}

} // namespace culvert::config
