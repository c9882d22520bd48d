// A compiled JSON Schema (draft 7). It keeps Valijson, which is slow to build, in one source file.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>
#include <string>

namespace culvert::plugin {

/// For one thread at a time, as it keeps the patterns that it has compiled.
class validator {
public:
    explicit validator(const nlohmann::json& schema);

    /// Judges a value by one key's own keywords: its type, bounds, pattern and the like. Its
    /// members and elements are left to the caller.
    [[nodiscard]] static validator shallow(const nlohmann::json& key);

    /// Throws std::regex_error if a pattern of the schema is malformed.
    [[nodiscard]] bool accepts(const nlohmann::json& value);

    /// Where `value` first breaks the schema, and how, in words for a developer.
    [[nodiscard]] std::optional<std::string> violation(const nlohmann::json& value);

private:
    struct compiled;
    std::shared_ptr<compiled> compiled_;
};

} // namespace culvert::plugin
