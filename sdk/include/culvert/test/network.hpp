// The test host's ports: numbers in a map, which lead to whoever listens there.
#pragma once

#include <culvert/abi/proxy.h>
#include <culvert/net.hpp>
#include <culvert/test/memory_stream.hpp>

#include <list>

namespace culvert::test {

class network : public one_at_a_time<network> {
public:
    network() = default;

    /// `port` 0 becomes a free one. Throws `failure`.
    [[nodiscard]] handle listen(std::uint16_t& port, stream_handler on_user) {
        if (port == 0) {
            for (port = first_free_port; ports_.contains(port); ++port) {
            }
        }
        return listen_shared(port, {}, nullptr, std::move(on_user));
    }

    /// Throws `failure`.
    [[nodiscard]] handle listen_shared(std::uint16_t port, const std::string& name,
                                       culvert_router router, stream_handler on_user) {
        if (port == 0) {
            throw failure("a shared port must be given");
        }
        auto& opened = ports_.try_emplace(port, router).first->second;
        if (opened.router != router || !opened.names.emplace(name, std::move(on_user)).second) {
            throw failure(name.empty() || opened.router != router ? "port already used"
                                                                  : "router config conflict");
        }
        return box<on_exit<loop::job>>([this, port, name] {
            ports_.at(port).names.erase(name);
            close_if_unused(port);
        });
    }

    /// Shares the port as `listen_for` in abi/net.h says.
    [[nodiscard]] handle listen_for(std::uint16_t port, port_claimer claims,
                                    claimed_handler on_user) {
        auto& claimants = ports_.try_emplace(port, nullptr).first->second.claimants;
        const auto place =
            claimants.insert(claimants.end(), {std::move(claims), std::move(on_user)});
        return box<on_exit<loop::job>>([this, port, place] {
            ports_.at(port).claimants.erase(place);
            close_if_unused(port);
        });
    }

    [[nodiscard]] bool is_listening(std::uint16_t port) const { return ports_.contains(port); }

    /// Empty if nothing listens.
    [[nodiscard]] stream connect(std::uint16_t port, const connection_options& options = {}) {
        if (!is_listening(port)) {
            return {};
        }
        auto made = memory_stream::connect(port, options);
        arrivals_.emplace_back(port, std::move(made.accepted));
        return std::move(made.dialed);
    }

    [[nodiscard]] static const culvert_net& table() noexcept {
        static constexpr culvert_net functions{sizeof functions, listen_tcp, dial_tcp,
                                               listen_tcp_for};
        return functions;
    }

private:
    static constexpr std::uint16_t first_free_port = 32768;
    static constexpr std::size_t most_first_bytes = 16 << 10;
    static constexpr std::size_t longest_name = 512;
    static constexpr std::chrono::seconds routing_patience{10};

    struct claimant {
        port_claimer claims;
        claimed_handler on_user;
    };

    struct open_port {
        explicit open_port(culvert_router given) : router(given) {}

        culvert_router router; ///< Null if the port is not shared; its one name is then empty.
        std::map<std::string, stream_handler> names;
        std::list<claimant> claimants;
    };

    /// A connection on its way to its listener.
    class arrival : pinned {
    public:
        arrival(std::uint16_t port, stream user)
            : port_(port), user_(std::move(user)),
              start_(loop::current().schedule({}, [this] { route(); })),
              deadline_(loop::current().schedule(routing_patience, [this] { user_.reset(); })) {
            user_.on_ready(bind<&arrival::route>(this));
        }

    private:
        void route(std::uint32_t /*events*/ = 0) {
            start_.reset();
            const auto opened = current().ports_.find(port_);
            if (opened == current().ports_.end()) {
                user_.reset();
                return;
            }
            const auto& [router, names, claimants] = opened->second;
            if (!claimants.empty() && !is_left_over(claimants, !names.empty())) {
                return;
            }
            std::string name(longest_name, '\0');
            const auto length = router != nullptr ? ask(router, name) : 0;
            if (length == CULVERT_AGAIN) {
                return;
            }
            stream user(user_.release());
            const auto found = names.find(name.substr(0, count_of(length)));
            if (length >= 0 && found != names.end()) {
                stream_handler(found->second)(std::move(user));
            }
        }

        /// False if a claimant has taken the connection, or needs more of it.
        bool is_left_over(const std::list<claimant>& claimants, bool has_plain_listener) {
            std::string_view lent;
            const bool may_grow = user_.peek(lent) != CULVERT_END && lent.size() < most_first_bytes;
            const std::string seen(lent.substr(0, most_first_bytes));
            if (seen.empty() && (has_plain_listener || claimants.size() > 1)) {
                return false;
            }
            const claimant* taker = nullptr;
            bool must_wait = false;
            for (const auto& each : claimants) {
                const auto claimed = each.claims(seen);
                if (claimed == port_claim::sure) {
                    taker = &each;
                    must_wait = false;
                    break;
                }
                must_wait =
                    must_wait || seen.empty() || (claimed == port_claim::needs_more && may_grow);
                if (claimed != port_claim::none && taker == nullptr && !has_plain_listener) {
                    taker = &each;
                }
            }
            if (taker != nullptr && !must_wait) {
                claimed_handler(taker->on_user)(stream(user_.release()), seen);
            }
            return taker == nullptr && !must_wait;
        }

        status ask(culvert_router router, std::string& name) {
            std::string_view seen;
            if (const auto peeked = user_.peek(seen); peeked <= 0) {
                return peeked == CULVERT_AGAIN ? CULVERT_AGAIN : CULVERT_FAILED;
            }
            seen = seen.substr(0, most_first_bytes);
            const auto length = router(text(seen), name.data(), name.size());
            const bool hopeless = length == CULVERT_AGAIN && seen.size() == most_first_bytes;
            return hopeless ? CULVERT_FAILED : length;
        }

        std::uint16_t port_;
        stream user_;
        handle start_;
        handle deadline_;
    };

    void close_if_unused(std::uint16_t port) {
        if (ports_.at(port).names.empty() && ports_.at(port).claimants.empty()) {
            ports_.erase(port);
        }
    }

    static culvert_handle* listen_tcp_for(const culvert_tcp_options* options,
                                          culvert_port_claimer claim, culvert_on_claimed on_accept,
                                          void* context, culvert_error* /*error*/) {
        const auto ask = [=](std::string_view seen) {
            return static_cast<port_claim>(claim(context, text(seen)));
        };
        return current().listen_for(options->port, ask, as_handler(on_accept, context)).release();
    }

    static culvert_handle* listen_tcp(const culvert_tcp_options* options,
                                      culvert_on_stream on_accept, void* context,
                                      culvert_error* error) {
        return guarded(error, [&] {
            auto port = options->port;
            return current().listen(port, as_handler(on_accept, context)).release();
        });
    }

    static culvert_handle* dial_tcp(const culvert_tcp_options* options,
                                    culvert_on_outcome on_dialed, void* context) {
        const auto dial = [=, port = options->port] {
            auto* dialed = current().connect(port).release();
            on_dialed(context, dialed, text(dialed != nullptr ? "" : "connection refused"));
        };
        return loop::current().schedule({}, dial).release();
    }

    std::map<std::uint16_t, open_port> ports_;
    std::list<arrival> arrivals_;
};

} // namespace culvert::test
