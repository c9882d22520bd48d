// Streams and loops as tasks see them. Each throws `failure` when its stream is cut or ends early.
#pragma once

#include "io/loop.hpp"

#include <culvert/receiver.hpp>

#include <future>

namespace culvert::io {

/// The peer ended the stream in good order, with more still expected.
class ended_early : public failure {
public:
    ended_early() : failure("the peer closed the connection") {}
};

/// Throws what a status of END or FAILED from `source` stands for.
[[noreturn]] void throw_for(status result, const stream& source);

task<> finish_handshake(stream& shaking);
task<std::size_t> read_some(stream& from, std::span<char> into);
task<> read_exactly(stream& from, std::span<char> into);
task<> write_all(stream& to, std::string_view data);
task<stream> accept(stream& carrier);

/// Leaves the byte in the stream, which must be a socket or lend its bytes.
task<std::uint8_t> first_byte(stream& from);

/// Waits until a socket has more than `known` bytes, and copies them without consuming them.
task<std::size_t> preview(stream& from, std::span<char> into, std::size_t known);

/// The outcome of an operation such as a dial, which `start` begins.
task<stream> outcome_of(std::function<handle(outcome_handler)> start);

/// The reverse: runs `work`, and calls `on_outcome` from the loop unless the handle is gone.
[[nodiscard]] handle report_outcome(task<stream> work, outcome_handler on_outcome);

/// Runs `work` on a thread that may block. It runs even if the task is cancelled, so it must own
/// what it uses.
template <class T>
task<T> blocking(std::function<T()> work) {
    std::packaged_task<T()> call(std::move(work));
    auto result = call.get_future();
    const auto done = std::make_shared<slot<bool>>();
    job resume = [waiting = std::weak_ptr(done)] {
        if (const auto still = waiting.lock()) {
            still->fill(true);
        }
    };
    loop::current().offload(std::move(call), std::move(resume));
    co_await done->take();
    co_return result.get();
}

/// Dropping the last copy of a ticket, on any thread, resumes the task that gave it out.
using ticket = std::shared_ptr<void>;

/// Runs `errand` on another loop (or this one), and waits until its ticket is dropped. Even if the
/// task is cancelled, `kept` lasts until then and is let go on this loop.
task<> visit(loop& there, std::function<void(ticket)> errand, std::shared_ptr<void> kept = {});

} // namespace culvert::io
