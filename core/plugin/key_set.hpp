// Merges the keys that several owners bring into one object schema.
//
// A group such as `transport` is open to all. Any other key has one owner.
#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <string_view>

namespace culvert::plugin {

class key_set {
public:
    /// Throws `failure`, naming both owners, if one of the keys is taken in any letter case.
    void add(const nlohmann::json& object_schema, const std::string& owner);

    [[nodiscard]] nlohmann::json take() && { return std::move(schema_); }

private:
    struct claim {
        std::string path;
        std::string owner;
        bool is_group;
    };

    void merge(nlohmann::json& into, const nlohmann::json& from, const std::string& prefix,
               const std::string& owner);

    nlohmann::json schema_ = {{"type", "object"}, {"properties", nlohmann::json::object()}};
    std::map<std::string, claim> claims_; ///< By path in lower case.
};

} // namespace culvert::plugin
