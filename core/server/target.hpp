// A proxy as its users' connections know it. They keep it after the proxy has closed.
#pragma once

#include "server/claims.hpp"
#include "session/proxy_path.hpp"

namespace culvert::server {

/// Any loop may use it.
class target : public std::enable_shared_from_this<target> {
public:
    target(const session::current_setup& tools, card_ptr session,
           std::shared_ptr<const culvert_value> keys, std::uint64_t ordinal,
           const plugin::provision* type = nullptr);

    [[nodiscard]] bool is_open() const noexcept { return open_; }

    /// Has each loop release its attachments.
    void close() const;

    /// As in abi/route.h.
    [[nodiscard]] culvert_handle* attachment(const void* tag) const;
    void attach(const void* tag, handle state) const;

    /// A member of a group that has kept a user waiting in vain misses its turns for a while.
    void rest() const noexcept;
    [[nodiscard]] bool is_resting() const noexcept;

    card_ptr owner;
    std::shared_ptr<const culvert_value> definition;
    std::string proxy_name;
    std::string group; ///< Tells its group from all others, of any type. Empty if it has none.
    session::proxy_path path;
    std::chrono::seconds patience;
    std::uint64_t revision; ///< 0 toward frp.
    bool bare_signals;      ///< As in the manifest of its type.
    bool ends_visits;       ///< Likewise.

private:
    void detach_later(io::loop& there) const;

    mutable std::atomic<bool> open_ = true;
    mutable std::atomic<io::clock::time_point> rests_until_;
    mutable std::mutex lock_;
    mutable std::map<io::loop*, std::map<const void*, handle>> attachments_;
};

using target_ptr = std::shared_ptr<const target>;

} // namespace culvert::server
