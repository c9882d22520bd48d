// The plugin on sockets that are handed to it.

#include "support/transport_test.hpp"

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

class quic_plugin : public transport_test {
protected:
    void SetUp() override {
        ends = on_handed_sockets("quic");
        ASSERT_TRUE(
            run_until([&] { return ends.near.handshake() > 0 && ends.far.handshake() > 0; }));
    }

    stream opened() {
        stream made;
        EXPECT_GT(ends.near.open(1min, made), 0);
        return made;
    }

    stream accepted() {
        stream made;
        EXPECT_TRUE(run_until([&] { return made || ends.far.accept(made) > 0; }));
        return made;
    }

    [[nodiscard]] std::uint64_t arrived() const {
        return ends.far.fact_as<std::uint64_t>(CULVERT_FACT_BYTES_RECEIVED);
    }

    stream_pair ends;
};

TEST_F(quic_plugin, runs_on_sockets_that_are_handed_to_it) {
    talker near(opened());
    talker far(accepted());
    EXPECT_TRUE(carries_both_ways(near, far, mib));
}

TEST_F(quic_plugin, streams_that_nobody_accepts_hold_little_and_go_on_once_accepted) {
    constexpr std::size_t count = 100;
    const std::string data(mib / 8, 'x');
    std::vector<stream> streams(count);
    std::ranges::generate(streams, [&] { return opened(); });
    ASSERT_TRUE(run_until([&, before = arrived()] { return arrived() > before; }));
    std::deque<talker> writers;
    for (auto& each : streams) {
        writers.emplace_back(std::move(each)).send(data);
    }
    ASSERT_TRUE(run_until([&] { return arrived() > 3 * mib; }));
    const auto long_enough = std::chrono::steady_clock::now() + 300ms;
    ASSERT_TRUE(run_until([&] { return std::chrono::steady_clock::now() > long_enough; }));
    EXPECT_LT(arrived(), 8 * mib);

    std::deque<talker> readers;
    for (std::size_t index = 0; index < count; ++index) {
        readers.emplace_back(accepted());
    }
    for (const auto& reader : readers) {
        ASSERT_TRUE(run_until([&] { return reader.received().size() == data.size(); }));
    }
}

} // namespace
} // namespace culvert::test
