#include "config/file.hpp"

#include "config/json_format.hpp"
#include "config/removals.hpp"
#include "plugin/letter_case.hpp"
#include "plugin/printable.hpp"

#include <culvert/base.hpp>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>

namespace culvert::config {
namespace {

void check_size(std::string_view bytes, const std::string& path) {
    if (bytes.size() > size_limit_mib * 1024 * 1024) {
        throw failure(fmt::format("{}: larger than the limit of {} MiB",
                                  plugin::printable_path(path), size_limit_mib));
    }
}

/// In blocks, since a pipe has no size to ask for.
std::string read_bytes(const std::string& path) {
    std::ifstream in(path, std::ios::binary);
    std::string bytes;
    std::array<char, 8192> block{};
    while (in.read(block.data(), block.size()).gcount() > 0) {
        bytes.append(block.data(), static_cast<std::size_t>(in.gcount()));
        check_size(bytes, path);
    }
    if (!in.eof()) {
        const std::error_code cause(errno, std::generic_category());
        throw failure(
            fmt::format("{}: cannot be read: {}", plugin::printable_path(path), cause.message()));
    }
    return bytes;
}

std::optional<syntax_error> check_encoding(std::string_view text) {
    namespace utf = boost::locale::utf;
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        return syntax_error{1, "the file is UTF-16; save it as UTF-8"};
    }
    std::uint32_t line = 1;
    for (const auto* at = text.begin(); at != text.end();) {
        const utf::code_point next = utf::utf_traits<char>::decode(at, text.end());
        if (next == utf::illegal || next == utf::incomplete || next == 0) {
            return syntax_error{line, "this is not UTF-8 text; save the file as UTF-8"};
        }
        line += next == '\n' ? 1 : 0;
    }
    return std::nullopt;
}

document parse_as(std::string_view name, const culvert_format& format, std::string_view text) {
    document parsed = parse(format, text);
    if (parsed.error) {
        parsed.error->message = fmt::format("not valid {}: {}", name, parsed.error->message);
    }
    return parsed;
}

bool looks_like_json(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    return first != std::string_view::npos && (text[first] == '{' || text[first] == '/');
}

/// The first format that takes the text wins. If none does, the one that got furthest says why.
document parse_by_content(std::string_view text,
                          const std::vector<const plugin::provision*>& formats) {
    if (looks_like_json(text)) {
        return parse_as("json", json_format(), text);
    }
    std::optional<syntax_error> furthest;
    for (const plugin::provision* format : formats) {
        document attempt = parse_as(format->name, format->table<culvert_format>(), text);
        if (!attempt.error) {
            return attempt;
        }
        if (!furthest || attempt.error->line > furthest->line) {
            furthest = attempt.error;
        }
    }
    return {.error = furthest.value_or(syntax_error{
                1, "this is not JSON, and no plugin for another format is installed"})};
}

document parse_text(std::string_view text, const std::string& extension,
                    const std::vector<const plugin::provision*>& formats) {
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
        text.remove_prefix(mark.size());
    }
    if (auto error = check_encoding(text)) {
        return {.error = std::move(error)};
    }
    if (extension == ".json") {
        return parse_as("json", json_format(), text);
    }
    for (const plugin::provision* format : formats) {
        if (std::ranges::count(format->extensions, extension) > 0) {
            return parse_as(format->name, format->table<culvert_format>(), text);
        }
    }
    return parse_by_content(text, formats);
}

/// Keeps a plugin's message on one line. Unlike `printable`, it leaves the message's quotes alone.
std::string on_one_line(std::string_view message) {
    constexpr std::size_t longest = 300;
    std::string result;
    for (const char letter : message.substr(0, longest)) {
        const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
        result += is_control ? plugin::printable({&letter, 1}) : std::string(1, letter);
    }
    return result;
}

} // namespace

node read_file(const load_options& options, const plugin::catalog& formats) {
    const std::string& path = options.path;
    const std::string text = options.text ? *options.text : read_bytes(path);
    check_size(text, path);
    document parsed = parse_text(text, plugin::lower_case(std::filesystem::path(path).extension()),
                                 formats.all(CULVERT_FORMAT_ID));
    if (parsed.error) {
        const auto removal = removals(options.running, formats, options.side).of_format_in_use();
        throw failure(fmt::format("{}:{}: {}{}", plugin::printable_path(path), parsed.error->line,
                                  on_one_line(parsed.error->message),
                                  removal ? "; " + *removal : ""));
    }
    return std::move(parsed.root);
}

} // namespace culvert::config
