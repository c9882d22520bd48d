// The test host's ports: numbers in a map, which lead to whoever listens there.
#pragma once

#include <culvert/abi/net.h>
#include <culvert/abi/proxy.h>
#include <culvert/receiver.hpp>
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
            auto& names = ports_.at(port).names;
            names.erase(name);
            if (names.empty()) {
                ports_.erase(port);
            }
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
        static constexpr culvert_net functions{sizeof functions, listen_tcp, dial_tcp};
        return functions;
    }

private:
    static constexpr std::uint16_t first_free_port = 32768;
    static constexpr std::size_t most_first_bytes = 16 << 10;
    static constexpr std::size_t longest_name = 512;
    static constexpr std::chrono::seconds routing_patience{10};

    struct open_port {
        explicit open_port(culvert_router given) : router(given) {}

        culvert_router router; ///< Null if the port is not shared; its one name is then empty.
        std::map<std::string, stream_handler> names;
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
            const auto& [router, names] = opened->second;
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
