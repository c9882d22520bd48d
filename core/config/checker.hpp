// The one walk over a document and its schema, which yields the JSON that everything else reads.
//
// Valijson judges each single value. The walk does what Valijson cannot: it matches keys in any
// letter case, fills in defaults, and reports every unknown or repeated key with its line.
#pragma once

#include "config/problems.hpp"
#include "config/removals.hpp"
#include "config/schema.hpp"
#include "plugin/validator.hpp"

#include <unordered_map>

namespace culvert::config {

class checker {
public:
    /// For a config file. Unless `strict`, an unknown key is only a warning, if no removed plugin
    /// had it.
    checker(problems& found, const schema& whole, const removals& removed, bool strict)
        : found_(&found), whole_(&whole), removed_(&removed), strict_(strict) {}

    /// For a schema that stands alone.
    explicit checker(problems& found) : found_(&found) {}

    /// What was written at `at`, in the schema's spelling and with its defaults. Null if `key`
    /// refuses it.
    [[nodiscard]] nlohmann::json check(const location& at, const nlohmann::json& key);

private:
    using json = nlohmann::json;
    using members = std::map<std::string_view, const node*>;

    json check_entry(const location& at, const typed_keys& types);
    json check_group(const location& at, const json& group);
    json check_map(const location& at, const json& values);
    json check_array(const location& at, const json& key);
    void check_unused(const location& at, const json& key, std::string_view reason);
    json default_of(const location& parent, std::string_view name, const json& key);

    members given_members(const location& at, const json& group);
    void check_presence(const location& at, const json& group, const members& given);
    void check_exclusions(const location& at, const json& group, const members& given);
    bool accepts(const json& key, const json& value);
    bool is_first(members& seen, std::string_view name, const node& member, const location& parent);
    void report_refusal(const location& at, const json& key, const node& written);
    void report_unknown(const location& at, const json& group);

    problems* found_;
    const schema* whole_ = nullptr;
    const removals* removed_ = nullptr;
    bool strict_ = true;
    bool type_is_unknown_ = false; ///< Of the entry being checked, whose keys nobody knows then.
    bool is_unused_ = false; ///< Under a key whose `x-if` does not hold, where nothing is required.
    std::size_t unknown_keys_ = 0;
    std::unordered_map<const json*, plugin::validator> validators_;
};

} // namespace culvert::config
