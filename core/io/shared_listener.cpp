#include "io/shared_listener.hpp"

#include "io/first_bytes.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"
#include "io/loop.hpp"

#include <mutex>

namespace culvert::io {
namespace {

struct sharer {
    tcp_options options;
    port_claimer claims;
    claimed_handler on_accept;
};

/// The listeners of one address on one loop.
class shared_socket : pinned {
public:
    /// That of this loop, which is made if there is none. One for port 0 is always new.
    static std::shared_ptr<shared_socket> at(const tcp_options& options) {
        static std::mutex lock;
        static std::map<std::tuple<loop*, std::string, int>, std::weak_ptr<shared_socket>> all;
        const std::scoped_lock guard(lock);
        std::erase_if(all, [](const auto& each) { return each.second.expired(); });
        auto& known = all[{&loop::current(), options.host, options.port}];
        auto found = options.port != 0 ? known.lock() : nullptr;
        if (!found) {
            known = found = std::make_shared<shared_socket>();
        }
        return found;
    }

    void join(const sharer& added) {
        if (!listening_) {
            listening_.emplace(added.options, [this](stream user) { accept(std::move(user)); });
        } else if (!added.claims && plain_ != nullptr) {
            throw failure(fmt::format("listen on {}: {}",
                                      host_and_port(added.options.host, added.options.port),
                                      error_text(EADDRINUSE)));
        } else if (!added.claims) {
            listening_->apply(added.options);
        }
        if (added.claims) {
            claimants_.push_back(&added);
        } else {
            plain_ = &added;
        }
    }

    void leave(const sharer& gone) {
        std::erase(claimants_, &gone);
        plain_ = plain_ == &gone ? nullptr : plain_;
        if (plain_ == nullptr && claimants_.empty()) {
            listening_.reset();
        }
    }

private:
    void accept(stream user) {
        if (claimants_.empty()) {
            deliver(*plain_, std::move(user), {});
        } else if (plain_ == nullptr && claimants_.size() == 1 &&
                   claimants_.front()->claims({}) == port_claim::sure) {
            deliver(*claimants_.front(), std::move(user), {});
        } else {
            arrivals_.spawn(sort_out(std::move(user)));
        }
    }

    task<> sort_out(stream user) {
        const sharer* taker = nullptr;
        std::function<bool(std::string_view)> is_enough = [&](std::string_view seen) {
            const auto verdict = taker_of(seen);
            taker = verdict.value_or(nullptr);
            return verdict.has_value();
        };
        try {
            const auto seen = co_await preview_until(user, std::move(is_enough));
            if (taker == nullptr) {
                throw failure("its first bytes are for no listener");
            }
            deliver(*taker, std::move(user), seen);
        } catch (const failure& cause) {
            log::debug("connection from {}: {}", user ? to_text(user.peer()) : "", cause.what());
        }
    }

    /// Nothing while more bytes are needed, and null if nobody wants the connection.
    [[nodiscard]] std::optional<const sharer*> taker_of(std::string_view seen) const {
        const sharer* fallback = plain_;
        bool must_wait = false;
        for (const auto* each : claimants_) {
            const auto claimed = each->claims(seen);
            if (claimed == port_claim::sure) {
                return each;
            }
            if (claimed == port_claim::needs_more && seen.size() < most_first_bytes) {
                must_wait = true;
            } else if (claimed != port_claim::none && fallback == nullptr) {
                fallback = each;
            }
        }
        return must_wait ? std::nullopt : std::optional(fallback);
    }

    static void deliver(const sharer& taker, stream user, std::string_view seen) {
        const auto on_accept = taker.on_accept; // It may release its listener.
        on_accept(std::move(user), seen);
    }

    const sharer* plain_ = nullptr;
    std::vector<const sharer*> claimants_;
    std::optional<listener> listening_;
    scope arrivals_;
};

class socket_share : pinned {
public:
    explicit socket_share(sharer joining)
        : own_(std::move(joining)), socket_(shared_socket::at(own_.options)) {
        socket_->join(own_);
    }

    /// Connections that are being previewed wait out this turn, for a listener that takes over.
    ~socket_share() {
        socket_->leave(own_);
        loop::current().post([kept = std::move(socket_)] {});
    }

private:
    sharer own_;
    std::shared_ptr<shared_socket> socket_;
};

} // namespace

handle share_listener(const tcp_options& options, port_claimer claims, claimed_handler on_accept) {
    return box<socket_share>(sharer{options, std::move(claims), std::move(on_accept)});
}

} // namespace culvert::io
