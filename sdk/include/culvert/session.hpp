// A plugin's own control messages. abi/session.h describes each call. A broker is two classes:
//
//     Shared(culvert_side side, value config);       for the whole server; any loop may use it
//     Joined(Shared& shared, session_ref client);    for one session
//     void Joined::on_message(char type, std::string_view body);
#pragma once

#include <culvert/abi/session.h>
#include <culvert/instance.hpp>
#include <culvert/route.hpp>

namespace culvert {

class session_ref {
public:
    explicit session_ref(culvert_session* raw) noexcept : raw_(raw) {}
    explicit session_ref(const route& owned) noexcept : raw_(table().of_route(owned.raw())) {}
    explicit session_ref(service owned) noexcept : raw_(table().of_service(owned.raw())) {}

    bool operator==(const session_ref&) const noexcept = default;

    [[nodiscard]] bool peer_has(std::string_view extension) const noexcept {
        return table().peer_has(raw_, text(extension)) != 0;
    }

    bool send(char type, std::string_view body) const noexcept {
        return table().send(raw_, static_cast<std::uint8_t>(type), text(body)) != 0;
    }

    [[nodiscard]] handle watch(callback<std::uint8_t, culvert_text> on_message) const noexcept {
        return handle(table().watch(raw_, on_message.function, on_message.context));
    }

    [[nodiscard]] value config() const noexcept { return value(table().config(raw_)); }

    [[nodiscard]] culvert_session* raw() const noexcept { return raw_; }

private:
    static const culvert_sessions& table() noexcept {
        return host_table<culvert_sessions>(CULVERT_SESSIONS_ID);
    }

    culvert_session* raw_;
};

template <class Shared, class Joined>
provision broker_type(std::string_view name) noexcept {
    static constexpr culvert_broker table{
        .size = sizeof(culvert_broker),
        .create = create_instance<Shared>,
        .join =
            [](culvert_handle* instance, culvert_session* client, culvert_error* error) noexcept {
                return guarded(error, [&] {
                    return box<Joined>(unbox<Shared>(instance), session_ref(client)).release();
                });
            },
        .on_message =
            [](culvert_handle* joined, std::uint8_t type, culvert_text body) noexcept {
                unbox<Joined>(joined).on_message(static_cast<char>(type), view(body));
            },
    };
    return {CULVERT_BROKER_ID, name, &table};
}

} // namespace culvert
