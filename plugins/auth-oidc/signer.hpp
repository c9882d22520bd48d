// The client's half: which token to show, and when to get a new one.
#pragma once

#include "access_token.hpp"

#include <culvert/auth.hpp>

namespace culvert::oidc {

class signer {
public:
    static constexpr pacing usual_pace{.after_success = {},
                                       .after_failure = std::chrono::seconds(1)};

    explicit signer(supplier<access_token> supply, pacing pace = usual_pace)
        : tokens_(std::make_shared<renewed<access_token>>(std::move(supply), pace)) {}

    [[nodiscard]] handle sign(const claim& what, const verdict_handler& reply) const;

private:
    std::shared_ptr<renewed<access_token>> tokens_;
};

} // namespace culvert::oidc
