#include "wire/messages.hpp"

#include <culvert/endian.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <strings.h>

namespace culvert::wire {
namespace {

using json = nlohmann::json;

constexpr std::string_view foreign_types = "uinm56X";

/// With two IPv4 addresses, and without the proxy's name.
constexpr std::size_t usual_packed_size = 50;

/// Calls `field(wire name, member)` for each field of a message, const or not.
template <class Message, class Visitor>
void for_each_field([[maybe_unused]] Message& m, [[maybe_unused]] Visitor field) {
    using plain = std::remove_const_t<Message>;
    if constexpr (std::is_same_v<plain, login>) {
        field("version", m.version);
        field("hostname", m.hostname);
        field("os", m.os);
        field("arch", m.arch);
        field("user", m.user);
        field("privilege_key", m.privilege_key);
        field("timestamp", m.timestamp);
        field("run_id", m.run_id);
        field("client_id", m.client_id);
        field("metas", m.metas);
        field("pool_count", m.pool_count);
        field("culvert_hand_over", m.hand_over);
        field("culvert_extensions", m.extensions);
    } else if constexpr (std::is_same_v<plain, login_resp>) {
        field("version", m.version);
        field("run_id", m.run_id);
        field("error", m.error);
        field("culvert_try_again", m.try_again);
        field("culvert_extensions", m.extensions);
        field("culvert_work_key", m.work_key);
    } else if constexpr (std::is_same_v<plain, new_proxy>) {
        field("proxy_name", m.proxy_name);
        field("proxy_type", m.proxy_type);
    } else if constexpr (std::is_same_v<plain, new_proxy_resp>) {
        field("proxy_name", m.proxy_name);
        field("remote_addr", m.remote_addr);
        field("error", m.error);
    } else if constexpr (std::is_same_v<plain, close_proxy>) {
        field("proxy_name", m.proxy_name);
    } else if constexpr (std::is_same_v<plain, new_work_conn>) {
        field("run_id", m.run_id);
        field("privilege_key", m.privilege_key);
        field("timestamp", m.timestamp);
        field("culvert_work_key", m.work_key);
    } else if constexpr (std::is_same_v<plain, start_work_conn>) {
        field("proxy_name", m.proxy_name);
        field("src_addr", m.src_addr);
        field("dst_addr", m.dst_addr);
        field("src_port", m.src_port);
        field("dst_port", m.dst_port);
        field("culvert_revision", m.revision);
        field("error", m.error);
    } else if constexpr (std::is_same_v<plain, new_visitor_conn>) {
        field("run_id", m.run_id);
        field("proxy_name", m.proxy_name);
        field("sign_key", m.sign_key);
        field("timestamp", m.timestamp);
        field("use_encryption", m.use_encryption);
        field("use_compression", m.use_compression);
        field("culvert_work_key", m.work_key);
    } else if constexpr (std::is_same_v<plain, new_visitor_conn_resp>) {
        field("proxy_name", m.proxy_name);
        field("error", m.error);
    } else if constexpr (std::is_same_v<plain, ping>) {
        field("privilege_key", m.privilege_key);
        field("timestamp", m.timestamp);
    } else if constexpr (std::is_same_v<plain, pong>) {
        field("error", m.error);
    } else if constexpr (std::is_same_v<plain, batch>) {
        field("count", m.count);
    } else if constexpr (std::is_same_v<plain, proof>) {
        field("user", m.user);
        field("credential", m.credential);
    } else if constexpr (std::is_same_v<plain, proof_resp>) {
        field("credential", m.credential);
        field("error", m.error);
    }
}

/// False if the value has another JSON type, or does not fit.
template <class Field>
bool read_field(const json& given, Field& field) {
    if constexpr (std::is_integral_v<Field> && !std::is_same_v<Field, bool>) {
        const bool fits =
            given.is_number_unsigned()
                ? std::in_range<Field>(given.get<std::uint64_t>())
                : given.is_number_integer() && std::in_range<Field>(given.get<std::int64_t>());
        if (!fits) {
            return false;
        }
    }
    try {
        given.get_to(field);
        return true;
    } catch (const json::exception&) {
        return false;
    }
}

template <class Message>
Message decode_as(std::string_view body) {
    const auto object = json::parse(body, nullptr, false);
    if (!object.is_object() && !object.is_null()) {
        throw malformed("a message's body is not a JSON object");
    }
    Message decoded;
    for (auto member = object.begin(); member != object.end(); ++member) {
        for_each_field(decoded, [&](std::string_view name, auto& field) {
            const bool named = name.size() == member.key().size() &&
                               ::strncasecmp(name.data(), member.key().data(), name.size()) == 0;
            if (named && !member->is_null() && !read_field(*member, field)) {
                throw malformed(fmt::format("the message field {} has the wrong type", name));
            }
        });
    }
    if constexpr (requires { decoded.body; }) {
        decoded.body = body;
    }
    return decoded;
}

template <std::unsigned_integral Number>
void pack(std::string& body, Number number) {
    body.append(sizeof number, '\0');
    store_big<Number>(&body[body.size() - sizeof number], number);
}

/// A text that is too long for its length is too long for a frame as well.
void pack(std::string& body, const std::string& text) {
    pack(body, static_cast<std::uint16_t>(text.size()));
    body += text;
}

std::string_view take_front(std::string_view& body, std::size_t size) {
    if (body.size() < size) {
        throw malformed("a packed message ends early");
    }
    return std::exchange(body, body.substr(size)).substr(0, size);
}

template <std::unsigned_integral Number>
void unpack(std::string_view& body, Number& number) {
    number = load_big<Number>(take_front(body, sizeof number).data());
}

void unpack(std::string_view& body, std::string& text) {
    std::uint16_t size = 0;
    unpack(body, size);
    text = take_front(body, size);
}

message decode_packed(std::string_view body) {
    start_work_conn decoded{.packed = true};
    for_each_field(decoded, [&](std::string_view /*name*/, auto& field) { unpack(body, field); });
    return decoded;
}

/// Null unless `given` is to be packed.
const start_work_conn* as_packed(const message& given) noexcept {
    const auto* start = std::get_if<start_work_conn>(&given);
    return start != nullptr && start->packed ? start : nullptr;
}

using decoder = message (*)(std::string_view);

template <std::size_t Index = 1>
decoder decoder_for(char type) noexcept {
    if constexpr (Index == std::variant_size_v<message>) {
        return type == start_work_conn::packed_type ? decode_packed : nullptr;
    } else {
        using candidate = std::variant_alternative_t<Index, message>;
        if (type == candidate::type) {
            return [](std::string_view body) { return message(decode_as<candidate>(body)); };
        }
        return decoder_for<Index + 1>(type);
    }
}

} // namespace

char type_of(const message& given) {
    return as_packed(given) != nullptr
               ? start_work_conn::packed_type
               : std::visit([](const auto& actual) { return actual.type; }, given);
}

bool is_known_type(char type) noexcept {
    return decoder_for(type) != nullptr || is_foreign_type(type);
}

bool is_foreign_type(char type) noexcept {
    return foreign_types.find(type) != std::string_view::npos;
}

std::string encode_body(const message& given) {
    if (const auto* start = as_packed(given)) {
        std::string body;
        body.reserve(start->proxy_name.size() + usual_packed_size);
        for_each_field(*start,
                       [&](std::string_view /*name*/, const auto& field) { pack(body, field); });
        return body;
    }
    const auto encode = [](const auto& actual) {
        if constexpr (requires { actual.body; }) {
            return actual.body;
        } else {
            auto object = json::object();
            for_each_field(actual, [&]<class Field>(std::string_view name, const Field& field) {
                if (field != Field{}) {
                    object.emplace(name, field);
                }
            });
            return object.dump(-1, ' ', false, json::error_handler_t::replace);
        }
    };
    return std::visit(encode, given);
}

message decode_body(char type, std::string_view body) {
    const auto decode = decoder_for(type);
    return decode != nullptr ? decode(body) : foreign{type, std::string(body)};
}

} // namespace culvert::wire
