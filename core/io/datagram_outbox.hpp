// The datagrams that a socket has yet to send.
//
// Those of one size that follow each other to one peer form a run, which passes through the kernel
// as one (GSO). All runs leave in one system call.
#pragma once

#include "io/datagram_port.hpp"

#include <culvert/buffer.hpp>

namespace culvert::io {

/// What has gone wrong on a socket, and is yet to be reported.
struct datagram_troubles {
    std::uint32_t events = 0;
    std::uint64_t losses = 0;

    void note_error(int code) noexcept;
    void note_losses(std::uint64_t count) noexcept;
};

class datagram_outbox {
public:
    [[nodiscard]] bool empty() const noexcept { return runs_.empty(); }
    [[nodiscard]] bool full() const noexcept {
        return runs_.size() >= most_runs || bytes_.size() >= most_bytes;
    }

    /// These two need an outbox that is not full.
    [[nodiscard]] char* reserve(std::size_t size);
    void add(const datagram& outgoing);

    /// Leaves only what the kernel has no room for.
    void flush(const datagram_port& through, datagram_troubles& troubles) noexcept;

private:
    static constexpr std::size_t most_runs = 64;
    static constexpr std::size_t most_bytes = 192 << 10;

    struct run {
        datagram first; ///< Its payload has a size only.
        std::size_t bytes;
        std::size_t count;
    };

    [[nodiscard]] bool continues(const run& last, const datagram& next) const noexcept;
    [[nodiscard]] int send_runs(const datagram_port& through) noexcept;
    void send_apart(const datagram_port& through, datagram_troubles& troubles) noexcept;
    void drop_runs(std::size_t count) noexcept;

    buffer bytes_;
    std::vector<run> runs_;
    std::size_t usual_size_ = 0;                     ///< Of the last batch.
    std::size_t largest_segment_ = largest_datagram; ///< Falls when the kernel refuses a run.
};

} // namespace culvert::io
