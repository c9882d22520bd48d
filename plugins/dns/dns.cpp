// The resolver for `dnsServer`, on c-ares. The hosts file and the search domains still count.

#include <culvert/resolver.hpp>

#include <ares.h>
#include <poll.h>

#include <cstring>

namespace culvert::dns {
namespace {

/// Each further try waits twice as long: seven seconds in all.
constexpr int first_timeout_ms = 1000;
constexpr int tries = 3;

/// How often c-ares gets to look at its timeouts.
constexpr int tick_ms = 100;

void require(int result) {
    if (result != ARES_SUCCESS) {
        throw failure(ares_strerror(result));
    }
}

address server_at(const std::string& written) {
    const auto found = dns_server_at(written);
    if (!found) {
        throw failure("dnsServer: expected an IP address, with or without a port");
    }
    return *found;
}

address address_of(const ares_addrinfo_node& node) noexcept {
    address found{};
    if (node.ai_family == AF_INET) {
        sockaddr_in v4{};
        std::memcpy(&v4, node.ai_addr, sizeof v4);
        std::ranges::copy(v4_prefix, std::begin(found.ip));
        std::memcpy(&found.ip[v4_prefix.size()], &v4.sin_addr, sizeof v4.sin_addr);
    } else {
        sockaddr_in6 v6{};
        std::memcpy(&v6, node.ai_addr, sizeof v6);
        std::memcpy(found.ip, &v6.sin6_addr, sizeof found.ip);
    }
    return found;
}

/// Has a channel of its own, so that lookups share nothing and none is answered from a cache.
class lookup : pinned {
public:
    explicit lookup(const address& server) {
        ares_options options{};
        options.timeout = first_timeout_ms;
        options.tries = tries;
        options.sock_state_cb = on_socket;
        options.sock_state_cb_data = this;
        ares_channel made = nullptr;
        require(ares_init_options(&made, &options,
                                  ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB));
        channel_.reset(made);
        require(ares_set_servers_ports_csv(made, to_text(server).c_str()));
    }

    std::vector<address> run(const std::string& host) {
        const ares_addrinfo_hints hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
        ares_getaddrinfo(channel_.get(), host.c_str(), nullptr, &hints, on_answer, this);
        while (!result_) {
            take_turn();
        }
        require(*result_ == ARES_SUCCESS && found_.empty() ? ARES_ENODATA : *result_);
        return std::move(found_);
    }

private:
    void take_turn() {
        auto polled = sockets_;
        ::poll(polled.data(), polled.size(), tick_ms);
        for (const auto& each : polled) {
            ares_process_fd(channel_.get(),
                            (each.revents & ~POLLOUT) != 0 ? each.fd : ARES_SOCKET_BAD,
                            (each.revents & POLLOUT) != 0 ? each.fd : ARES_SOCKET_BAD);
        }
        ares_process_fd(channel_.get(), ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    }

    static void on_socket(void* context, ares_socket_t socket, int reads, int writes) noexcept {
        auto& sockets = static_cast<lookup*>(context)->sockets_;
        std::erase_if(sockets, [&](const pollfd& each) { return each.fd == socket; });
        if (const int events = (reads != 0 ? POLLIN : 0) | (writes != 0 ? POLLOUT : 0);
            events != 0) {
            sockets.push_back({.fd = socket, .events = static_cast<short>(events)});
        }
    }

    static void on_answer(void* context, int result, int /*timeouts*/,
                          ares_addrinfo* answer) noexcept {
        auto& self = *static_cast<lookup*>(context);
        self.result_ = result;
        if (answer != nullptr) {
            for (const auto* node = answer->nodes; node != nullptr; node = node->ai_next) {
                self.found_.push_back(address_of(*node));
            }
            ares_freeaddrinfo(answer);
        }
    }

    std::vector<pollfd> sockets_;
    std::optional<int> result_;
    std::vector<address> found_;
    std::unique_ptr<ares_channeldata, decltype(&ares_destroy)> channel_{nullptr, ares_destroy};
};

class chosen_server {
public:
    chosen_server(culvert_side /*side*/, value config)
        : server_(server_at(config["dnsServer"].text())) {}

    [[nodiscard]] std::vector<address> resolve(const std::string& host) const {
        return lookup(server_).run(host);
    }

private:
    address server_;
};

} // namespace
} // namespace culvert::dns

CULVERT_PLUGIN(culvert::resolver_type<culvert::dns::chosen_server>("dns"))
