// The multiplexer, against frames written out by hand and against itself.

#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <culvert/endian.hpp>

#include <list>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

namespace yamux {

enum type : std::uint16_t { data, window_update, ping, go_away };
enum flag : std::uint16_t {
    none = 0,
    syn = 1,
    ack = 2,
    fin = 4,
    rst = 8,
    reclaim = 0x100,
    returned = 0x200
};

constexpr std::size_t header_size = 12;
constexpr std::uint32_t first_credit = 256 << 10;
constexpr std::uint32_t plenty = 1 << 30;

struct frame {
    std::uint16_t type;
    std::uint16_t flags;
    std::uint32_t id;
    std::uint32_t length;
    std::string payload;
};

std::string header(type kind, flag flags, std::uint32_t id, std::size_t length = 0) {
    std::string bytes(header_size, '\0');
    store_big<std::uint16_t>(bytes.data(), kind);
    store_big<std::uint16_t>(&bytes[2], flags);
    store_big<std::uint32_t>(&bytes[4], id);
    store_big<std::uint32_t>(&bytes[8], static_cast<std::uint32_t>(length));
    return bytes;
}

std::string update(flag flags, std::uint32_t id, std::size_t credit = 0) {
    return header(window_update, flags, id, credit);
}

std::string carrying(std::uint32_t id, const std::string& payload, flag flags = none) {
    return header(data, flags, id, payload.size()) + payload;
}

std::vector<frame> parse(std::string_view bytes) {
    std::vector<frame> frames;
    while (bytes.size() >= header_size) {
        frame next{load_big<std::uint16_t>(&bytes.front()), load_big<std::uint16_t>(&bytes[2]),
                   load_big<std::uint32_t>(&bytes[4]), load_big<std::uint32_t>(&bytes[8])};
        next.payload = bytes.substr(header_size, next.type == data ? next.length : 0);
        bytes.remove_prefix(header_size + next.payload.size());
        frames.push_back(std::move(next));
    }
    return frames;
}

} // namespace yamux

class mux_fixture : public loop_test {
protected:
    stream multiplexed(culvert_side side, stream lower) {
        const auto& tools = side == CULVERT_SERVER ? server_ : client_;
        return tools->layer_for(session::role::multiplexing).wrap(std::move(lower));
    }

    talker& open_on(stream& carrier, std::chrono::milliseconds timeout = 1h) {
        stream opened;
        if (carrier.open(timeout, opened) != 1) {
            throw failure("cannot open a stream");
        }
        return streams_.emplace_back(std::move(opened));
    }

    talker& accept_on(stream& carrier) {
        stream accepted;
        settle();
        if (carrier.accept(accepted) != 1) {
            throw failure("no stream has come");
        }
        return streams_.emplace_back(std::move(accepted));
    }

private:
    std::shared_ptr<const session::setup> server_ = load_setup(CULVERT_SERVER);
    std::shared_ptr<const session::setup> client_ = load_setup(CULVERT_CLIENT);
    std::list<talker> streams_;
};

/// The carrier is a server's, and the test plays the client.
class mux_frame_test : public mux_fixture {
protected:
    mux_frame_test() { start(); }

    void start(const stream_shape& shape = {}) {
        auto ends = memory_pair(shape);
        carrier = multiplexed(CULVERT_SERVER, std::move(ends.near));
        peer.emplace(std::move(ends.far));
    }

    void play(std::string_view frames) {
        peer->send(frames);
        settle();
    }

    talker& incoming(std::uint32_t id, std::size_t credit = 0) {
        play(yamux::update(yamux::syn, id, credit));
        return accept_on(carrier);
    }

    std::vector<yamux::frame> frames_for(std::uint32_t id) {
        settle();
        auto frames = yamux::parse(peer->received());
        std::erase_if(frames, [&](const auto& each) { return each.id != id; });
        return frames;
    }

    std::string data_for(std::uint32_t id) {
        std::string all;
        for (const auto& each : frames_for(id)) {
            all += each.payload;
        }
        return all;
    }

    std::size_t credit_for(std::uint32_t id) {
        std::size_t total = yamux::first_credit;
        for (const auto& each : frames_for(id)) {
            total += each.type == yamux::window_update ? each.length : 0;
        }
        return total;
    }

    std::ptrdiff_t count_of_flag(yamux::flag wanted, std::uint32_t id) {
        return std::ranges::count_if(frames_for(id),
                                     [&](const auto& each) { return (each.flags & wanted) != 0; });
    }

    stream carrier;
    part<talker> peer;
};

TEST_F(mux_frame_test, frames_may_be_split_at_any_offset) {
    const auto script = yamux::update(yamux::syn, 1, 6'029'312) + yamux::carrying(1, "hel") +
                        yamux::carrying(3, "other", yamux::syn) + yamux::carrying(9, "nobody's") +
                        yamux::carrying(1, "") + yamux::carrying(1, "lo", yamux::fin);
    for (std::size_t offset = 1; offset < script.size(); ++offset) {
        SCOPED_TRACE(offset);
        start(split_at(offset));
        play(script);
        const auto& first = accept_on(carrier);
        const auto& second = accept_on(carrier);
        settle();
        ASSERT_EQ(first.received(), "hello");
        ASSERT_EQ(second.received(), "other");
        ASSERT_TRUE(first.ended() && !second.done());
        ASSERT_EQ(count_of_flag(yamux::ack, 1), 1);
    }
}

TEST_F(mux_frame_test, sends_no_more_than_its_credit) {
    const auto bulk = noise(mib);
    incoming(1).send(bulk);
    EXPECT_EQ(data_for(1).size(), yamux::first_credit);
    play(yamux::update(yamux::none, 1, 10));
    EXPECT_EQ(data_for(1).size(), yamux::first_credit + 10);
    play(yamux::update(yamux::none, 1, mib));
    EXPECT_TRUE(same_bytes(data_for(1), bulk));
}

TEST_F(mux_frame_test, gives_spare_credit_back_when_asked) {
    auto& writer = incoming(1, mib);
    play(yamux::update(yamux::reclaim, 1));
    EXPECT_EQ(frames_for(1).back().flags, yamux::returned);
    EXPECT_EQ(frames_for(1).back().length, mib);
    writer.send(noise(mib));
    EXPECT_EQ(data_for(1).size(), yamux::first_credit);
}

TEST_F(mux_frame_test, credit_comes_back_only_as_the_reader_reads) {
    auto& reader = incoming(1);
    reader.stop_reading();
    const auto window = noise(credit_for(1));
    play(yamux::carrying(1, window));
    EXPECT_EQ(credit_for(1), window.size());

    reader.resume_reading();
    EXPECT_GT(credit_for(1), window.size());
    EXPECT_TRUE(same_bytes(reader.received(), window));
}

TEST_F(mux_frame_test, a_small_write_overtakes_bulk_that_waits_for_the_link) {
    auto& download = incoming(1, yamux::plenty);
    auto& keyboard = incoming(3);
    peer->stop_reading();
    download.send(noise(8 * mib));
    settle();
    keyboard.send("k");
    settle();
    peer->resume_reading();
    ASSERT_EQ(data_for(3), "k");
    EXPECT_LT(peer->received().find(yamux::carrying(3, "k")), mib);
}

TEST_F(mux_frame_test, bulk_streams_take_turns) {
    auto& first = incoming(1, yamux::plenty);
    auto& second = incoming(3, yamux::plenty);
    first.send(noise(4 * mib));
    second.send(noise(4 * mib));
    settle();
    std::map<std::uint32_t, std::size_t> shares;
    for (const auto& each : yamux::parse(std::string_view(peer->received()).substr(0, 4 * mib))) {
        shares[each.id] += each.payload.size();
    }
    EXPECT_GT(shares[1], mib);
    EXPECT_GT(shares[3], mib);
}

TEST_F(mux_frame_test, its_end_is_one_fin_in_a_frame_of_its_own_behind_the_data) {
    auto& writer = incoming(1);
    writer.send("bye");
    writer.shutdown();
    settle();
    writer.line().finish();
    EXPECT_EQ(count_of_flag(yamux::fin, 1), 1);
    EXPECT_EQ(count_of_flag(yamux::rst, 1), 0);
    EXPECT_EQ(data_for(1), "bye");
    EXPECT_TRUE(peer->received().ends_with(yamux::update(yamux::fin, 1)));
}

TEST_F(mux_frame_test, a_write_behind_the_fin_fails_and_never_reaches_the_peer) {
    auto& writer = incoming(1).line();
    writer.shutdown();
    EXPECT_EQ(writer.write("late"), CULVERT_FAILED);
    EXPECT_EQ(data_for(1), "");
}

TEST_F(mux_frame_test, a_reset_cuts_one_stream_in_either_direction) {
    const auto& reset_by_peer = incoming(1);
    incoming(3).line().reset();
    const auto& bystander = incoming(5);
    play(yamux::update(yamux::rst, 1) + yamux::carrying(3, "late") + yamux::carrying(5, "fine"));
    EXPECT_TRUE(reset_by_peer.cut() && !reset_by_peer.ended());
    EXPECT_EQ(count_of_flag(yamux::rst, 3), 1);
    EXPECT_EQ(count_of_flag(yamux::fin, 3), 0);
    EXPECT_EQ(bystander.received(), "fine");
}

TEST_F(mux_frame_test, a_ping_is_echoed) {
    play(yamux::header(yamux::ping, yamux::syn, 0, 77));
    EXPECT_TRUE(peer->received().ends_with(yamux::header(yamux::ping, yamux::ack, 0, 77)));
}

TEST_F(mux_frame_test, go_away_stops_new_streams_and_spares_the_open_ones) {
    const auto& survivor = incoming(1);
    play(yamux::header(yamux::go_away, yamux::none, 0) + yamux::carrying(1, "fine"));
    EXPECT_THROW(open_on(carrier), failure);
    EXPECT_EQ(survivor.received(), "fine");
    EXPECT_FALSE(survivor.done());
}

TEST_F(mux_frame_test, a_protocol_error_cuts_the_carrier_and_its_streams) {
    const std::map<std::string, std::string> broken{
        {"another version", from_hex("0100 0000 00000001 00000000")},
        {"an unknown type", from_hex("0004 0000 00000001 00000000")},
        {"a second SYN", yamux::update(yamux::syn, 1)},
        {"an id of the other side", yamux::update(yamux::syn, 2)},
        {"data beyond credit", yamux::header(yamux::data, yamux::none, 1, yamux::plenty)},
        {"GoAway with an error", yamux::header(yamux::go_away, yamux::none, 0, 1)},
    };
    for (const auto& [fault, bytes] : broken) {
        start();
        const auto& victim = incoming(1);
        play(bytes);
        stream none;
        EXPECT_EQ(carrier.accept(none), CULVERT_FAILED) << fault;
        EXPECT_TRUE(victim.cut() && !victim.ended()) << fault;
    }
}

TEST_F(mux_frame_test, the_end_of_the_connection_is_a_cut_for_a_stream_that_had_none) {
    auto& complete_stream = incoming(1);
    const auto& unfinished = incoming(3);
    complete_stream.stop_reading();
    complete_stream.shutdown();
    play(yamux::carrying(1, "all of it", yamux::fin) + yamux::carrying(3, "part"));
    peer->line().finish();
    settle();
    complete_stream.resume_reading();
    settle();
    EXPECT_EQ(complete_stream.received(), "all of it");
    EXPECT_TRUE(complete_stream.ended() && !complete_stream.cut());
    EXPECT_TRUE(unfinished.cut() && !unfinished.ended());
}

TEST_F(mux_frame_test, only_an_unanswered_open_is_cut_at_its_deadline) {
    const auto& answered = open_on(carrier, 1ms);
    auto& unanswered = open_on(carrier, 1ms);
    const auto answer = yamux::update(yamux::ack, 2);
    ASSERT_EQ(peer->line().write(answer), std::ssize(answer));
    ASSERT_TRUE(run_until([&] { return unanswered.cut(); }));
    EXPECT_EQ(unanswered.line().why_cut(), CULVERT_FAILURE_UNANSWERED);
    EXPECT_EQ(count_of_flag(yamux::rst, 4), 1);
    EXPECT_FALSE(answered.cut());
}

TEST_F(mux_frame_test, streams_that_nobody_accepts_are_refused_in_the_end) {
    constexpr std::uint32_t last_id = 9999;
    for (std::uint32_t id = 1; id <= last_id; id += 2) {
        peer->send(yamux::update(yamux::syn, id));
    }
    EXPECT_EQ(count_of_flag(yamux::rst, last_id), 1);
    EXPECT_FALSE(accept_on(carrier).cut());
}

TEST_F(mux_frame_test, a_finished_carrier_refuses_new_streams_and_ends_with_its_last) {
    auto& last = incoming(1);
    carrier.finish();
    last.send("out");
    play(yamux::update(yamux::syn, 3) + yamux::carrying(1, "in", yamux::fin));
    EXPECT_EQ(count_of_flag(yamux::rst, 3), 1);
    EXPECT_EQ(last.received(), "in");
    EXPECT_FALSE(peer->done());

    last.line().finish();
    EXPECT_EQ(data_for(1), "out");
    EXPECT_EQ(count_of_flag(yamux::fin, 1), 1);
    EXPECT_TRUE(peer->ended());
}

TEST_F(mux_frame_test, a_reset_carrier_cuts_its_streams_and_its_connection) {
    auto& orphan = incoming(1);
    EXPECT_EQ(to_text(orphan.line().peer()), "192.0.2.1:1000");
    carrier.reset();
    settle();
    EXPECT_TRUE(orphan.cut());
    EXPECT_EQ(orphan.line().write("x"), CULVERT_FAILED);
    EXPECT_TRUE(peer->cut());
}

class mux_pair_test : public mux_fixture {
protected:
    stream_pair ends = memory_pair({.capacity = 20'000, .splits = {5, 9000, 1, 20'000}});
    stream server = multiplexed(CULVERT_SERVER, std::move(ends.near));
    stream client = multiplexed(CULVERT_CLIENT, std::move(ends.far));
};

TEST_F(mux_pair_test, either_side_opens_streams_that_carry_bulk_both_ways) {
    auto& from_client = open_on(client);
    EXPECT_TRUE(carries_both_ways(from_client, accept_on(server), 2 * mib));
    auto& from_server = open_on(server);
    EXPECT_TRUE(carries_both_ways(from_server, accept_on(client), 2 * mib));
}

TEST_F(mux_pair_test, many_streams_at_once_keep_their_own_bytes) {
    std::vector<std::tuple<talker*, talker*, std::string>> transfers;
    for (std::size_t count = 1; count <= 40; ++count) {
        auto& writer = open_on(client);
        transfers.emplace_back(&writer, &accept_on(server), noise(count * count * 200, count));
    }
    for (const auto& [writer, reader, bytes] : transfers) {
        writer->send(bytes);
    }
    settle();
    for (const auto& [writer, reader, bytes] : transfers) {
        EXPECT_TRUE(same_bytes(reader->received(), bytes));
    }
}

TEST_F(mux_pair_test, a_stalled_reader_holds_little_and_delays_no_other_stream) {
    const auto bulk = noise(8 * mib);
    auto& writer = open_on(client);
    auto& stalled = accept_on(server);
    stalled.stop_reading();
    writer.send(bulk);

    auto& other = open_on(client);
    EXPECT_TRUE(carries_both_ways(other, accept_on(server), mib));
    EXPECT_LT(writer.sent(), bulk.size() / 2);

    stalled.resume_reading();
    settle();
    EXPECT_TRUE(same_bytes(stalled.received(), bulk));
}

} // namespace
} // namespace culvert::test
