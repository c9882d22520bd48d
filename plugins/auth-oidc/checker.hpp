// The server's half: a verdict on a token, and when that is worth asking the provider for its keys.
#pragma once

#include "keys.hpp"
#include "renewed.hpp"

#include <culvert/auth.hpp>

namespace culvert::oidc {

struct key_policy {
    /// After this long, a key that the provider has withdrawn admits no login.
    std::chrono::milliseconds lifetime = std::chrono::minutes(5);

    /// Strangers can cause attempts, by tokens that no key verifies.
    pacing pace{.after_success = std::chrono::seconds(3), .after_failure = std::chrono::seconds(3)};
};

class checker {
public:
    /// Asks for the keys at once, so that a mistake shows in the log before a client comes.
    checker(supplier<key_set> supply, expectations expected, key_policy policy = {});

    [[nodiscard]] handle check(const claim& what, const verdict_handler& reply) const;

private:
    std::shared_ptr<renewed<key_set>> keys_;
    expectations expected_;
    std::chrono::milliseconds lifetime_;
};

} // namespace culvert::oidc
