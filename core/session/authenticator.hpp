// The configured auth method, as tasks see it.
#pragma once

#include "config/config.hpp"
#include "io/task.hpp"

#include <culvert/auth.hpp>

namespace culvert::session {

/// Credentials or a certificate were turned down, at either end. Trying again will not help.
class refused : public failure {
public:
    using failure::failure;
};

/// The auth method cannot answer for now, as when a provider that it asks is away.
class undecided : public failure {
public:
    using failure::failure;
};

/// Any loop may use it.
class authenticator {
public:
    /// Throws `failure`.
    authenticator(const plugin::provision& provided, culvert_side side, value config);

    [[nodiscard]] bool is_anonymous() const noexcept { return has(CULVERT_AUTH_ANONYMOUS); }
    [[nodiscard]] bool can_prove() const noexcept { return has(CULVERT_AUTH_PROVES); }

    /// Whether `auth.additionalScopes` asks for credentials beyond the login.
    [[nodiscard]] bool covers_heartbeats() const noexcept { return covers_heartbeats_; }
    [[nodiscard]] bool covers_work() const noexcept { return covers_work_; }

    /// Both throw `refused` or `undecided`.
    io::task<verdict> sign(const claim& what) const;
    io::task<verdict> check(const claim& what) const;

private:
    [[nodiscard]] bool has(std::uint32_t trait) const noexcept {
        return (table_->traits(instance_.get()) & trait) != 0;
    }

    io::task<verdict> ask(decltype(culvert_auth::sign) question, const claim& what) const;

    std::shared_ptr<plugin::module> code_;
    const culvert_auth* table_;
    handle instance_;
    bool covers_heartbeats_ = false;
    bool covers_work_ = false;
};

/// The timestamp for a claim that is made now.
[[nodiscard]] std::int64_t unix_time() noexcept;

} // namespace culvert::session
