#include "messages.hpp"

#include <culvert/endian.hpp>

#include <nlohmann/json.hpp>

namespace xtcp {
namespace {

using nlohmann::json;

constexpr std::size_t most_mapped = 4;
constexpr std::size_t most_assisted = 16;
constexpr std::size_t most_ranges = 4;
constexpr std::int64_t widest_range = 32;
constexpr std::int64_t longest_delay_ms = 10'000;
constexpr std::int64_t longest_patience_ms = 60'000;
constexpr std::int64_t most_random_ports = 1000;
constexpr std::int64_t most_extra_sockets = 256;
constexpr std::size_t longest_text = 1100;

/// Calls `field(wire name, member)` for each field of a message, const or not.
template <class Message, class Visitor>
void for_each_field(Message& m, Visitor field) {
    using plain = std::remove_const_t<Message>;
    if constexpr (requires { m.transaction_id; }) {
        field("transaction_id", m.transaction_id);
    }
    if constexpr (requires { m.sid; }) {
        field("sid", m.sid);
    }
    if constexpr (requires { m.own; }) {
        field("proxy_name", m.proxy_name);
        field("mapped_addrs", m.own.mapped);
        field("assisted_addrs", m.own.assisted);
    }
    if constexpr (std::is_same_v<plain, nat_hole_visitor>) {
        field("pre_check", m.pre_check);
        field("protocol", m.protocol);
        field("sign_key", m.sign_key);
        field("timestamp", m.timestamp);
    } else if constexpr (std::is_same_v<plain, nat_hole_client>) {
        field("culvert_error", m.error);
    } else if constexpr (std::is_same_v<plain, nat_hole_resp>) {
        field("protocol", m.protocol);
        field("candidate_addrs", m.peer.mapped);
        field("assisted_addrs", m.peer.assisted);
        field("detect_behavior", m.given);
        field("error", m.error);
        field("culvert_stun_port", m.stun_port);
    } else if constexpr (std::is_same_v<plain, nat_hole_sid>) {
        field("response", m.response);
        field("nonce", m.nonce);
        // Its name sorts between the nonce and the sid, so it cannot be cut off either end.
        field("peer_is_culvert", m.from_culvert);
        field("culvert_stun_port", m.stun_port);
    } else {
        field("success", m.success);
        field("culvert_ready", m.ready);
    }
}

json written(const auto& plain) {
    return plain;
}

json written(const std::vector<address>& all) {
    auto texts = json::array();
    for (const auto& each : all) {
        texts.push_back(culvert::to_text(each));
    }
    return texts;
}

json written(const orders& given) {
    auto ranges = json::array();
    for (const auto [first, last] : given.ports) {
        ranges.push_back({{"from", first}, {"to", last}});
    }
    return {{"role", given.sends ? "sender" : "receiver"},
            {"mode", given.mode},
            {"ttl", given.ttl},
            {"send_delay_ms", given.delay.count()},
            {"read_timeout", given.patience.count()},
            {"candidate_ports", ranges},
            {"send_random_ports", given.random_ports},
            {"listen_random_ports", given.extra_sockets}};
}

/// Each of these throws if the value has another JSON type.
std::int64_t whole_number(const json& given) {
    return given.get_ref<const json::number_integer_t&>();
}

void read(const json& given, bool& into) {
    given.get_to(into);
}

void read(const json& given, std::string& into) {
    into = given.get_ref<const std::string&>().substr(0, longest_text);
}

void read(const json& given, std::int64_t& into) {
    into = given.is_number_unsigned() ? given.get<std::int64_t>() : whole_number(given);
}

template <class Number>
Number bounded(const json& object, const char* name, std::int64_t most) {
    std::int64_t number = 0;
    if (const auto found = object.find(name); found != object.end() && !found->is_null()) {
        read(*found, number);
    }
    return static_cast<Number>(std::clamp<std::int64_t>(number, 0, most));
}

void read(const json& given, std::uint16_t& port) {
    std::int64_t number = 0;
    read(given, number);
    port = std::in_range<std::uint16_t>(number) ? static_cast<std::uint16_t>(number) : 0;
}

void read(const json& given, std::vector<address>& into) {
    for (const auto& each : given.get_ref<const json::array_t&>()) {
        const auto parsed = parse_peer(each.get_ref<const std::string&>());
        if (parsed && into.size() < most_assisted) {
            into.push_back(*parsed);
        }
    }
}

void read(const json& given, orders& into) {
    into = {.sends = given.value("role", "") == "sender",
            .mode = bounded<int>(given, "mode", 255),
            .ttl = bounded<int>(given, "ttl", 255),
            .delay = bounded<milliseconds>(given, "send_delay_ms", longest_delay_ms),
            .patience = bounded<milliseconds>(given, "read_timeout", longest_patience_ms),
            .random_ports = bounded<int>(given, "send_random_ports", most_random_ports),
            .extra_sockets = bounded<int>(given, "listen_random_ports", most_extra_sockets)};
    if (!given.contains("candidate_ports")) {
        return;
    }
    for (const auto& range : given["candidate_ports"]) {
        const auto first = bounded<std::uint16_t>(range, "from", 65535);
        const auto last = bounded<std::uint16_t>(
            range, "to", std::min<std::int64_t>(first + widest_range - 1, 65535));
        if (first > 0 && first <= last && into.ports.size() < most_ranges) {
            into.ports.push_back({first, last});
        }
    }
}

void trim(whereabouts& end) {
    end.mapped.resize(std::min(end.mapped.size(), most_mapped));
}

} // namespace

template <class Message>
std::string encode(const Message& sent) {
    auto object = json::object();
    for_each_field(sent, [&](const char* name, const auto& field) {
        if (auto value = written(field); value != json(value.type())) {
            object[name] = std::move(value);
        }
    });
    return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

template <class Message>
std::optional<Message> decode(std::string_view body) {
    const auto object = json::parse(body, nullptr, false);
    if (!object.is_object()) {
        return std::nullopt;
    }
    Message decoded;
    try {
        for_each_field(decoded, [&](const char* name, auto& field) {
            if (const auto found = object.find(name); found != object.end() && !found->is_null()) {
                read(*found, field);
            }
        });
    } catch (const json::exception&) {
        return std::nullopt;
    }
    if constexpr (requires { decoded.own; }) {
        trim(decoded.own);
    } else if constexpr (requires { decoded.peer; }) {
        trim(decoded.peer);
    }
    return decoded;
}

template std::string encode(const nat_hole_visitor&);
template std::string encode(const nat_hole_client&);
template std::string encode(const nat_hole_resp&);
template std::string encode(const nat_hole_report&);
template std::optional<nat_hole_visitor> decode(std::string_view);
template std::optional<nat_hole_client> decode(std::string_view);
template std::optional<nat_hole_resp> decode(std::string_view);
template std::optional<nat_hole_report> decode(std::string_view);

std::string framed(const nat_hole_sid& sent) {
    const auto body = encode(sent);
    std::string frame(frame_header_size, nat_hole_sid::type);
    culvert::store_big<std::uint64_t>(&frame[1], body.size());
    return frame + body;
}

std::optional<nat_hole_sid> unframed(std::string_view bytes) {
    if (bytes.size() < frame_header_size || bytes.front() != nat_hole_sid::type ||
        culvert::load_big<std::uint64_t>(&bytes[1]) != bytes.size() - frame_header_size) {
        return std::nullopt;
    }
    return decode<nat_hole_sid>(bytes.substr(frame_header_size));
}

std::optional<nat_hole_sid> probe_in(std::string_view bytes) {
    auto probe = unframed(bytes);
    if (!probe || probe->from_culvert) {
        return probe;
    }
    auto fields = json::parse(bytes.substr(frame_header_size));
    for (const auto* name : {"transaction_id", "sid", "response", "nonce"}) {
        fields.erase(name);
    }
    return fields.empty() ? probe : std::nullopt;
}

} // namespace xtcp
