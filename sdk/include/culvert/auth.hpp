// Providing an auth method. Any loop may call the methods of `Method`; an exception is a refusal.
//
//     Method(culvert_side side, value config);
//     uint32_t traits() const;
//     handle sign(claim what, verdict_handler reply);
//     handle check(claim what, verdict_handler reply);
//
// Call `reply` at once and return an empty handle, or return the handle of the work that will.
#pragma once

#include <culvert/abi/auth.h>
#include <culvert/instance.hpp>
#include <culvert/plugin.hpp>

#include <functional>

namespace culvert {

/// As culvert_claim.
struct claim {
    culvert_purpose purpose = 0;
    std::string user;
    std::int64_t timestamp = 0;
    std::string binding;
    std::string credential;
};

/// As culvert_verdict.
struct verdict {
    std::string refusal;
    std::string credential;
    std::string identity;
    std::string secret;
    bool undecided = false;
};

[[nodiscard]] inline verdict copy_of(const culvert_verdict& given) {
    return {.refusal = std::string(view(given.refusal)),
            .credential = std::string(view(given.credential)),
            .identity = std::string(view(given.identity)),
            .secret = std::string(view(given.secret)),
            .undecided = given.size > offsetof(culvert_verdict, undecided) && given.undecided != 0};
}

using verdict_handler = std::function<void(const verdict&)>;

template <class Method, auto Function>
culvert_handle* ask_method(culvert_handle* instance, const culvert_claim* raw,
                           culvert_on_verdict on_verdict, void* context) noexcept {
    const auto reply = [=](const verdict& given) {
        const culvert_verdict lent{
            sizeof lent,          text(given.refusal), text(given.credential),
            text(given.identity), text(given.secret),  given.undecided ? 1U : 0U};
        on_verdict(context, &lent);
    };
    try {
        const claim what{raw->purpose, std::string(view(raw->user)), raw->timestamp,
                         std::string(view(raw->binding)), std::string(view(raw->credential))};
        return (unbox<Method>(instance).*Function)(what, reply).release();
    } catch (const std::exception& thrown) {
        reply({.refusal = thrown.what()});
        return nullptr;
    }
}

template <class Method>
provision auth_method(std::string_view name) noexcept {
    static constexpr culvert_auth table{
        .size = sizeof(culvert_auth),
        .create = create_instance<Method>,
        .traits =
            [](culvert_handle* instance) noexcept { return unbox<Method>(instance).traits(); },
        .sign = ask_method<Method, &Method::sign>,
        .check = ask_method<Method, &Method::check>,
    };
    return {CULVERT_AUTH_ID, name, &table};
}

} // namespace culvert
