#include "support/bytes.hpp"

#include <culvert/buffer.hpp>

#include <rapidcheck.h>

namespace culvert::test {
namespace {

TEST(buffer_test, is_filled_at_the_back_and_drained_from_the_front) {
    buffer held;
    held.append("one ");
    held.commit(std::string_view("two").copy(held.prepare(100).data(), 100));
    held.consume(2);
    EXPECT_EQ(held.bytes(), "e two");
}

TEST(buffer_test, keeps_its_bytes_when_it_grows) {
    const auto more = noise(100 * kib);
    buffer held;
    held.append("abc");
    held.consume(1);
    held.append(more);
    EXPECT_TRUE(same_bytes(held.bytes(), "bc" + more));
}

TEST(buffer_test, holds_no_block_while_empty) {
    buffer held;
    held.append("abc");
    held.consume(3);
    EXPECT_EQ(held.data(), nullptr);

    EXPECT_EQ(held.prepare(kib).size(), kib);
    held.commit(0);
    EXPECT_EQ(held.data(), nullptr);
}

TEST(buffer_test, moves_without_copying) {
    buffer first;
    first.append("abc");
    const void* const block = first.data();
    buffer second(std::move(first));
    EXPECT_EQ(second.data(), block);
    EXPECT_EQ(second.bytes(), "abc");
}

TEST(byte_queue_test, never_moves_what_it_holds) {
    byte_queue queue;
    queue.append("abc");
    const void* const first = queue.front().data();
    queue.append(noise(mib));
    EXPECT_EQ(queue.front().data(), first);
    EXPECT_EQ(queue.size(), mib + 3);
}

TEST(byte_queue_test, packs_small_pieces_into_few_blocks) {
    byte_queue queue;
    for (int count = 0; count < 10'000; ++count) {
        queue.append("x");
    }
    int blocks = 0;
    for (; !queue.empty(); ++blocks) {
        queue.consume(queue.front().size());
    }
    EXPECT_LT(blocks, 50);
}

TEST(byte_queue_test, acts_as_a_string_does_under_any_appends_and_drains) {
    EXPECT_TRUE(rc::check([](const std::vector<std::int16_t>& steps) {
        byte_queue queue;
        std::string model;
        for (const int step : steps) {
            const auto size = static_cast<std::size_t>(std::abs(step));
            if (step >= 0) {
                const auto more = noise(size, size);
                queue.append(more);
                model += more;
            } else if (!model.empty()) {
                const auto taken = queue.front().substr(0, size);
                RC_ASSERT(!taken.empty() && model.starts_with(taken));
                model.erase(0, taken.size());
                queue.consume(taken.size());
            }
            RC_ASSERT(queue.size() == model.size());
        }
    }));
}

} // namespace
} // namespace culvert::test
