// A fixture whose thread has a loop. The loop runs only inside the calls below, so a test reads
// from top to bottom.
#pragma once

#include "io/loop_pool.hpp"
#include "support/bytes.hpp"
#include "support/memory_stream.hpp"
#include "support/part.hpp"
#include "support/talker.hpp"

#include <functional>

namespace culvert::test {

/// The message of the `failure` that `action` throws, or "" if it throws none.
[[nodiscard]] std::string failure_of(const std::function<void()>& action);

/// Every test also checks that it leaves no stream behind.
class loop_test : public ::testing::Test {
protected:
    loop_test();
    ~loop_test() override;

    /// Fails after a deadline that only a hang reaches.
    [[nodiscard]] ::testing::AssertionResult run_until(const std::function<bool()>& condition);

    /// Runs until nothing is left to do at once. With streams in memory, what has not happened by
    /// then will not, short of a timer.
    void settle();

    /// Runs `work` to its end, and throws what it throws.
    void complete(io::task<> work);

    template <class T>
    T result_of(io::task<T> work) {
        T result{};
        complete(store(std::move(work), result));
        return result;
    }

    /// Both ends of a TCP connection on loopback. The near one was accepted.
    [[nodiscard]] stream_pair socket_pair();

    /// A loopback port that was free a moment ago.
    [[nodiscard]] static std::uint16_t unused_port();

    /// Sends `size` bytes each way at once, ends both ways, and compares what arrived.
    [[nodiscard]] ::testing::AssertionResult carries_both_ways(talker& one, talker& other,
                                                               std::size_t size);

    io::loop_pool loops{2};

private:
    template <class T>
    static io::task<> store(io::task<T> work, T& result) {
        result = co_await std::move(work);
    }

    void run_briefly();
};

} // namespace culvert::test
