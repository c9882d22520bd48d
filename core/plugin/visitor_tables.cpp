// The host's tables for visitors and sessions: each C function calls the object that it is given.
#include "plugin/host.hpp"

namespace culvert::plugin {
namespace {

constexpr culvert_visitor_host visitor_functions{
    .size = sizeof(culvert_visitor_host),
    .forward_user = [](culvert_visitor* visitor,
                       culvert_stream* user) noexcept { visitor->forward_user(stream(user)); },
    .connect =
        [](culvert_visitor* visitor, culvert_on_outcome on_connected, void* context) noexcept {
            return visitor->connect(as_handler(on_connected, context)).release();
        },
    .relay = [](culvert_visitor* visitor, culvert_stream* user, culvert_stream* leg,
                std::uint32_t bits) noexcept { visitor->relay(stream(user), stream(leg), bits); },
    .fall_back = [](culvert_visitor* visitor,
                    culvert_stream* user) noexcept { visitor->fall_back(stream(user)); },
    .proxy_name = [](culvert_visitor* visitor) noexcept { return text(visitor->proxy_name()); },
    .session = [](culvert_visitor* visitor) noexcept { return &visitor->session(); },
    .set_status =
        [](culvert_visitor* visitor, culvert_text word, culvert_text remote_address,
           culvert_text error) noexcept {
            visitor->set_status(view(word), view(remote_address), view(error));
        },
    .count = [](culvert_visitor* visitor, culvert_text counter,
                std::uint64_t by) noexcept { visitor->count(view(counter), by); },
    .count_traffic =
        [](culvert_visitor* visitor, culvert_stream* leg) noexcept {
            return visitor->count_traffic(stream(leg)).release();
        },
    .admits =
        [](const culvert_route* proxy, culvert_session* session, const culvert_signature* signature,
           culvert_error* error) noexcept {
            return guarded(error, [&] {
                proxy->admit(session->user(), signature);
                return std::int32_t{1};
            });
        },
    .forward_leg =
        [](culvert_service* service, culvert_stream* leg, std::uint32_t bits,
           const endpoints* user) noexcept { service->forward_leg(stream(leg), bits, *user); },
};

constexpr culvert_sessions session_functions{
    .size = sizeof(culvert_sessions),
    .of_route = [](const culvert_route* route) noexcept { return &route->session(); },
    .of_service = [](culvert_service* service) noexcept { return &service->session(); },
    .peer_has =
        [](culvert_session* session, culvert_text extension) noexcept {
            return std::int32_t{session->peer_has(view(extension))};
        },
    .send =
        [](culvert_session* session, std::uint8_t type, culvert_text body) noexcept {
            return std::int32_t{session->send(static_cast<char>(type), view(body))};
        },
    .watch = [](culvert_session* session, culvert_on_message on_message,
                void* context) noexcept { return session->watch({on_message, context}).release(); },
    .config = [](culvert_session* session) noexcept { return session->config().raw(); },
};

} // namespace

const culvert_visitor_host& visitor_table() noexcept {
    return visitor_functions;
}

const culvert_sessions& sessions_table() noexcept {
    return session_functions;
}

} // namespace culvert::plugin
