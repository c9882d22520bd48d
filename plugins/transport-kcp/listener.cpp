#include "listener.hpp"

#include "session.hpp"

#include <culvert/abi/seed.h>

namespace kcp {
namespace {

constexpr std::size_t most_openings = 256;
constexpr auto opening_lifetime = 2s;

/// Sessions so young that they may not have logged in. One more is not answered, and tries again.
constexpr std::size_t most_newcomers = 4096;
constexpr std::size_t most_newcomers_per_network = 1024;

/// Counts a newcomer while it lives, on any loop.
class newcomer : culvert::pinned {
public:
    /// Null if there are too many.
    static std::shared_ptr<newcomer> from(culvert::address peer) {
        if (!culvert::is_v4(peer)) {
            std::ranges::fill(std::span(peer.ip).last(8), 0); // One party has all of a /64.
        }
        auto counted = std::make_shared<newcomer>(culvert::ip_text(peer));
        return counted->is_welcome_ ? counted : nullptr;
    }

    explicit newcomer(std::string network) : network_(std::move(network)) {
        const std::scoped_lock guard(lock);
        ++total;
        is_welcome_ = ++counts[network_] <= most_newcomers_per_network && total <= most_newcomers;
    }

    ~newcomer() {
        const std::scoped_lock guard(lock);
        --total;
        if (const auto count = counts.find(network_); --count->second == 0) {
            counts.erase(count);
        }
    }

private:
    static inline std::mutex lock;
    static inline std::map<std::string, std::size_t> counts;
    static inline std::size_t total = 0;

    std::string network_;
    bool is_welcome_ = false;
};

std::string origin_of(const culvert::datagram& arrived) {
    const std::array both{arrived.peer, arrived.local};
    return {reinterpret_cast<const char*>(both.data()), sizeof both};
}

std::string_view cookie_secret() {
    const auto& seeds = culvert::host_table<culvert_seeds>(CULVERT_SEEDS_ID);
    return culvert::view(seeds.seed(culvert::text("kcp cookies")));
}

} // namespace

listener::listener(const std::string& host, std::uint16_t port, culvert::stream_handler on_accept)
    : gate_(cookie_secret()), port_({.host = host,
                                     .port = port,
                                     .receive_buffer = socket_buffer,
                                     .send_buffer = socket_buffer},
                                    std::move(on_accept)) {
    port_.socket().watch(this);
}

void listener::on_datagrams(std::span<const culvert::datagram> batch) {
    const auto now = culvert::clock::now();
    for (const auto& each : batch) {
        const auto origin = origin_of(each);
        if (each.payload.size <= largest_packet &&
            !culvert::steering_listener::forward(origin, each)) {
            on_stray(each, origin, now);
        }
    }
}

void listener::on_stray(const culvert::datagram& stray, const std::string& origin, instant now) {
    const auto [what, conversation, answer] =
        gate_.decide(culvert::view(stray.payload), origin, now);
    if (what == gate::verdict::admit) {
        admit(stray, origin, conversation);
    } else if (what != gate::verdict::ignore) {
        auto reply = stray;
        reply.payload = {answer.data(), answer.size()};
        std::ignore = port_.socket().send(reply);
    }
    if (what == gate::verdict::challenge && stray.payload.size > header_size) {
        if (openings_.size() == most_openings) {
            openings_.pop_front();
        }
        openings_.push_back({origin, std::string(culvert::view(stray.payload))});
        forgetting_.start(opening_lifetime);
    }
}

void listener::admit(const culvert::datagram& proof, const std::string& origin,
                     std::uint32_t conversation) {
    const auto ticket = newcomer::from(proof.peer);
    if (!ticket) {
        return;
    }
    port_.open(origin, proof, [=, peer = proof.peer](std::unique_ptr<culvert::steered_port> port) {
        return culvert::stream(new session(conversation, std::move(port), peer, ticket));
    });
    for (const auto& each : openings_) {
        if (each.origin == origin) {
            auto kept = proof;
            kept.payload = culvert::text(each.bytes);
            culvert::steering_listener::forward(origin, kept);
        }
    }
    std::erase_if(openings_, [&](const opening& each) { return each.origin == origin; });
    culvert::steering_listener::forward(origin, proof);
}

} // namespace kcp
