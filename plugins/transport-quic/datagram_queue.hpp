// Datagrams that wait for the congestion window, each as it goes on the wire: its stream's id in
// four bytes, and the payload.
#pragma once

#include <culvert/buffer.hpp>
#include <culvert/endian.hpp>

namespace culvert::quic {

class datagram_queue {
public:
    static constexpr std::size_t id_size = sizeof(std::uint32_t);

    [[nodiscard]] bool empty() const noexcept { return records_.empty(); }

    void add(std::uint32_t id, std::string_view payload, clock::time_point now) {
        const header head{now, id_size + payload.size()};
        const auto size = sizeof head + head.size;
        // In large steps, so that a queue which moves is seldom copied.
        if (records_.room() < size) {
            std::ignore = records_.prepare(std::max({size, records_.size(), smallest_step}));
        }
        auto* next = records_.prepare(size).data();
        std::memcpy(next, &head, sizeof head);
        store_big<std::uint32_t>(next + sizeof head, id);
        payload.copy(next + sizeof head + id_size, payload.size());
        records_.commit(size);
    }

    [[nodiscard]] std::string_view front() const noexcept {
        return records_.bytes().substr(sizeof(header), first().size);
    }

    void pop() noexcept { records_.consume(sizeof(header) + first().size); }

    /// Whether the first should make way for fresher ones.
    [[nodiscard]] bool is_overloaded(clock::time_point now) const noexcept {
        return !empty() && (records_.size() > most_held || now - first().added > longest_wait);
    }

private:
    struct header {
        clock::time_point added;
        std::size_t size = 0;
    };

    static constexpr std::size_t smallest_step = 32 << 10;
    static constexpr std::size_t most_held = 1 << 20;
    static constexpr auto longest_wait = std::chrono::milliseconds(200);

    [[nodiscard]] header first() const noexcept {
        header head;
        std::memcpy(&head, records_.bytes().data(), sizeof head);
        return head;
    }

    buffer records_;
};

} // namespace culvert::quic
