// Questions about a head's fields, and the hop-by-hop rules of RFC 9110.

#include "lists.hpp"

#include <culvert/http/head.hpp>

#include <array>

namespace culvert::http {

bool is_token(std::string_view text) noexcept {
    return !text.empty() && std::ranges::all_of(text, [](char letter) {
        return letter > ' ' && letter < '\x7f' &&
               std::string_view(R"("(),/:;<=>?@[\]{})").find(letter) == std::string_view::npos;
    });
}

bool is_field_value(std::string_view text) noexcept {
    return std::ranges::none_of(text, [](unsigned char letter) {
        return (letter < ' ' && letter != '\t') || letter == 127;
    });
}

bool is_hop_by_hop(std::string_view name) noexcept {
    static constexpr auto names = std::to_array<std::string_view>(
        {"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
         "Proxy-Connection", "TE", "Transfer-Encoding", "Upgrade"});
    return std::ranges::any_of(names, [&](auto known) { return same_token(known, name); });
}

std::string_view head::find(std::string_view name) const noexcept {
    const auto found = std::ranges::find_if(
        fields, [&](const field& each) { return same_token(each.name, name); });
    return found != fields.end() ? found->value : std::string_view();
}

std::size_t head::count(std::string_view name) const noexcept {
    return static_cast<std::size_t>(std::ranges::count_if(
        fields, [&](const field& each) { return same_token(each.name, name); }));
}

bool head::lists(std::string_view name, std::string_view token) const noexcept {
    for (const auto& each : fields) {
        for (auto list = same_token(each.name, name) ? each.value : ""; !list.empty();) {
            if (same_token(take_item(list), token)) {
                return true;
            }
        }
    }
    return false;
}

std::string_view head::upgrade() const noexcept {
    const auto protocols = find("Upgrade");
    return !protocols.empty() && !is_http_1_0 && lists("Connection", "upgrade") ? protocols : "";
}

void head::drop_hop_by_hop() {
    std::vector<std::string_view> named;
    for (const auto& each : fields) {
        for (auto list = same_token(each.name, "Connection") ? each.value : ""; !list.empty();) {
            const auto name = take_item(list);
            if (!is_hop_by_hop(name) && !same_token(name, "close") && !same_token(name, "Host") &&
                !same_token(name, "Content-Length")) {
                named.push_back(name);
            }
        }
    }
    std::erase_if(fields, [&](const field& each) {
        return is_hop_by_hop(each.name) ||
               std::ranges::any_of(named, [&](auto name) { return same_token(name, each.name); });
    });
}

bool request_head::is_idempotent() const noexcept {
    return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" ||
           method == "OPTIONS" || method == "TRACE";
}

std::size_t head_size(std::string_view bytes, std::size_t searched) noexcept {
    // Bare line feeds end it too, so that such a head is judged at once rather than waited for.
    for (auto at = bytes.find('\n', searched); at != std::string_view::npos;
         at = bytes.find('\n', at + 1)) {
        const auto before = bytes.substr(0, at);
        if (before.ends_with("\n\r") || before.ends_with('\n')) {
            return at + 1;
        }
    }
    return 0;
}

} // namespace culvert::http
