// A config as it was written: in order, with its lines, its letter case and any repeated keys.
//
// Every format builds one of these, and it lives only until it has been checked.
#pragma once

#include <culvert/abi/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace culvert::config {

struct node {
    struct object {};
    struct array {};
    using content =
        std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, object, array>;

    template <class T>
    [[nodiscard]] bool is() const noexcept {
        return std::holds_alternative<T>(value);
    }

    /// Empty unless this is a string.
    [[nodiscard]] std::string_view text() const noexcept;

    /// Null, false, 0, or an empty string, object or array.
    [[nodiscard]] bool is_zero() const noexcept;

    /// The first member of that name in any letter case, or null.
    [[nodiscard]] const node* find(std::string_view name) const noexcept;

    std::string key;
    content value;
    std::vector<node> children;
    std::uint32_t line = 1; ///< Of the key, if there is one.
};

struct syntax_error {
    std::uint32_t line;
    std::string message;
};

struct document {
    node root;
    std::optional<syntax_error> error; ///< If there is one, `root` is incomplete.
};

/// Bounds the nesting and the number of values, whatever `format` does.
[[nodiscard]] document parse(const culvert_format& format, std::string_view text);

} // namespace culvert::config
