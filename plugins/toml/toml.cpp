// The TOML format: toml++ builds a tree, which is then handed to the host value by value.
#include "key_depth.hpp"
#include "library.hpp"

#include <culvert/format.hpp>

namespace culvert::toml_format {
namespace {

void emit(const toml::node& node, builder& out) {
    const std::uint32_t line = node.source().begin.line;
    if (const auto* table = node.as_table()) {
        out.begin_object(line);
        for (const auto& [key, member] : *table) {
            out.key(key.str(), key.source().begin.line);
            emit(member, out);
        }
        out.end();
    } else if (const auto* array = node.as_array()) {
        out.begin_array(line);
        for (const toml::node& element : *array) {
            emit(element, out);
        }
        out.end();
    } else if (const auto* text = node.as_string()) {
        out.text(text->get(), line);
    } else if (const auto* integer = node.as_integer()) {
        out.integer(integer->get(), line);
    } else if (const auto* number = node.as_floating_point()) {
        out.number(number->get(), line);
    } else if (const auto* flag = node.as_boolean()) {
        out.boolean(flag->get(), line);
    } else {
        out.problem("no key takes a date or a time; text needs quotes", line);
    }
}

/// toml++ quotes what it stumbled on, which may be a token that lacks its quotes.
std::string without_values(std::string_view message) {
    constexpr std::string_view opening = "Error while parsing ";
    const std::size_t colon = message.find(": ");
    if (!message.starts_with(opening) || colon == std::string_view::npos) {
        return std::string(message);
    }
    const std::string_view part = message.substr(opening.size(), colon - opening.size());
    const std::string_view cause = message.substr(colon + 2);

    if (cause.starts_with("expected space or tab")) {
        return "a special blank, such as a no-break space, stands outside quotes";
    }
    if (part == "key-value pair" || part == "key" || part == "table header" || part == "array" ||
        part == "inline table" || part == "root table" || part == "comment") {
        return std::string(cause.substr(0, cause.find(", saw ")));
    }
    if (part == "unicode scalar sequence" ||
        cause.find("escape sequence") != std::string_view::npos) {
        return "unknown escape in a string; backslashes are plain between single quotes";
    }
    if (part.ends_with("string")) {
        return "a string is not closed, or has a control character";
    }
    if (cause.starts_with("exceeded maximum nested")) {
        return "nested too deeply";
    }
    return "expected a value: text in quotes, a number, true or false";
}

void parse(std::string_view text, builder& out) {
    if (const auto line = find_deep_key(text, TOML_MAX_NESTED_VALUES)) {
        out.problem("nested too deeply", *line);
        return;
    }
    try {
        emit(toml::parse(text), out);
    } catch (const toml::parse_error& error) {
        out.problem(without_values(error.description()), error.source().begin.line);
    }
}

} // namespace
} // namespace culvert::toml_format

CULVERT_PLUGIN(culvert::file_format<culvert::toml_format::parse>("toml"))
