// The frames that a work connection has yet to take.
//
// A burst may wait here. A queue that stands is overload, and loses its oldest packets, so those
// that do leave are fresh.
#pragma once

#include <culvert/stream.hpp>
#include <culvert/udp/codec.hpp>

#include <vector>

namespace culvert::udp {

class outbox {
public:
    [[nodiscard]] bool has_packets() const noexcept { return first_ < waiting_.size(); }

    /// False if the codec finds it too large.
    [[nodiscard]] bool add(const codec& format, const packet& outgoing);

    /// Goes ahead of the packets, and is never dropped. False if the peer has left too many unread.
    [[nodiscard]] bool add_signal(std::string_view frame);

    /// Writes the signals, and the packets that begin within `room` bytes, until the stream takes
    /// no more. Returns the size of the packets that it began, or CULVERT_FAILED.
    [[nodiscard]] status write(stream& to, std::size_t room);

    /// Notes the time on the packets that have not left, and drops those beyond a bound on memory.
    /// These three return how many they dropped.
    [[nodiscard]] std::size_t hold(clock::time_point now) noexcept;

    /// Drops what has waited too long for a slow connection.
    [[nodiscard]] std::size_t shed(clock::time_point now) noexcept;

    /// For a new connection: drops what was begun on the last, or is too old to be of use.
    [[nodiscard]] std::size_t restart(clock::time_point now) noexcept;

private:
    struct parcel {
        std::size_t size = 0;
        clock::time_point held_since = clock::time_point::max();
    };

    template <class Condition>
    std::size_t drop_while(Condition unwanted) noexcept;
    std::size_t take_off(std::size_t written);
    void tidy() noexcept;

    buffer owed_; ///< The rest of a packet that was begun, and signals.
    buffer packets_;
    std::vector<parcel> waiting_;
    std::size_t first_ = 0; ///< Those before it are gone.
    clock::time_point standing_since_ = clock::time_point::max();
};

} // namespace culvert::udp
