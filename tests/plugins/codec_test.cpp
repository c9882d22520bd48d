// frp's two per-proxy layers, encryption and compression.

#include "support/loop_test.hpp"
#include "support/setup.hpp"

namespace culvert::test {
namespace {

/// plain <-> layer <-> coded
class codec_fixture : public loop_test {
protected:
    explicit codec_fixture(std::string_view role) : layer(&tools->layer_for(role)) {}

    void start(const stream_shape& shape = {}, std::string_view secret = "secret") {
        auto ends = memory_pair(shape);
        plain.emplace(layer->wrap(std::move(ends.near), secret));
        coded.emplace(std::move(ends.far));
    }

    /// What `bytes` decode to, with "(cut)" behind it unless they end well.
    std::string decode(std::string_view bytes, const stream_shape& shape = {},
                       std::string_view secret = "secret") {
        start(shape, secret);
        coded->send(bytes);
        coded->shutdown();
        settle();
        return plain->received() + (plain->ended() ? "" : "(cut)");
    }

    std::string encode(std::string_view bytes, std::string_view secret = "secret") {
        start({}, secret);
        plain->send(bytes);
        settle();
        return coded->received();
    }

    std::shared_ptr<const session::setup> tools = load_setup(CULVERT_CLIENT);
    const session::layer* layer;
    part<talker> plain;
    part<talker> coded;
};

class codec_test : public ::testing::WithParamInterface<std::string_view>, public codec_fixture {
protected:
    codec_test() : codec_fixture(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(role, codec_test,
                         ::testing::Values(session::role::encryption, session::role::compression),
                         [](const auto& role) { return std::string(role.param); });

TEST_P(codec_test, carries_bulk_both_ways_under_splits_and_backpressure) {
    auto ends = memory_pair({.capacity = 5000, .splits = {1, 4093, 17}});
    talker one(layer->wrap(std::move(ends.near), "secret"));
    talker other(layer->wrap(std::move(ends.far), "secret"));
    EXPECT_TRUE(carries_both_ways(one, other, mib));
}

TEST_P(codec_test, a_stream_with_no_bytes_has_none_on_the_wire) {
    EXPECT_EQ(decode(""), "");
    plain->shutdown();
    settle();
    EXPECT_EQ(coded->received(), "");
    EXPECT_TRUE(coded->ended());
}

TEST_P(codec_test, holds_little_for_a_stalled_peer_and_delivers_it_after_a_finish) {
    const auto bulk = noise(8 * mib);
    start({.capacity = 1000});
    coded->stop_reading();
    plain->send(bulk);
    settle();
    const auto taken = plain->sent();
    EXPECT_LT(taken, 2 * mib);

    plain->line().finish();
    coded->resume_reading();
    settle();
    EXPECT_TRUE(coded->ended());
    EXPECT_TRUE(same_bytes(decode(coded->take_received()), bulk.substr(0, taken)));
}

TEST_P(codec_test, a_reset_stays_a_reset_in_both_directions) {
    start();
    plain->line().reset();
    settle();
    EXPECT_TRUE(coded->cut());

    start();
    coded->line().reset();
    settle();
    EXPECT_FALSE(plain->ended());
    EXPECT_EQ(plain->line().why_cut(), memory_stream_cut);
}

class encryption_test : public codec_fixture {
protected:
    encryption_test() : codec_fixture(session::role::encryption) {}

    const std::string iv = from_hex("000102030405060708090a0b0c0d0e0f");
};

TEST_F(encryption_test, reads_frps_stream_split_at_any_offset) {
    const auto bytes = iv + from_hex("c60f8df813e99ddbfa42ac04f0f2fcbc4ddccc7ea10e");
    const auto message = from_hex("72 0000000000000002 7b7d");
    for (std::size_t offset = 1; offset <= bytes.size(); ++offset) {
        ASSERT_EQ(decode(bytes, split_at(offset)), message + message) << "split at " << offset;
    }
}

TEST_F(encryption_test, each_stream_has_its_own_iv) {
    const auto first = encode("hello");
    EXPECT_EQ(first.size(), iv.size() + 5);
    EXPECT_NE(first.substr(0, iv.size()), encode("hello").substr(0, iv.size()));
}

TEST_F(encryption_test, each_stream_has_the_key_of_its_own_secret) {
    const auto bytes = encode("a longer greeting", "");
    EXPECT_NE(decode(bytes, {}, "secret"), "a longer greeting");
    EXPECT_EQ(decode(bytes, {}, ""), "a longer greeting");
}

TEST_F(encryption_test, an_end_inside_the_iv_is_a_cut) {
    for (std::size_t size = 1; size < iv.size(); ++size) {
        EXPECT_EQ(decode(iv.substr(0, size)), "(cut)") << size;
    }
}

class compression_test : public codec_fixture {
protected:
    compression_test() : codec_fixture(session::role::compression) {}

    const std::string opening = from_hex("ff060000734e61507059");
    const std::string stored_hi = from_hex("01060000 13d60856 6869");
    const std::string compressed_hi = from_hex("00080000 13d60856 02 04 6869");
};

TEST_F(compression_test, writes_what_frp_writes) {
    EXPECT_EQ(encode("hi"), opening + stored_hi);
}

TEST_F(compression_test, reads_every_kind_of_chunk_split_at_any_offset) {
    const auto padding = from_hex("fe020000 0000");
    const auto empty = from_hex("01040000 d8ea82a2");
    const auto bytes = opening + stored_hi + padding + empty + opening + compressed_hi;
    for (std::size_t offset = 1; offset <= bytes.size(); ++offset) {
        ASSERT_EQ(decode(bytes, split_at(offset)), "hihi") << "split at " << offset;
    }
}

TEST_F(compression_test, repetition_shrinks_and_comes_back) {
    const std::string same(mib, 'a');
    const auto bytes = encode(same);
    EXPECT_LT(bytes.size(), same.size() / 10);
    EXPECT_TRUE(same_bytes(decode(bytes), same));
}

TEST_F(compression_test, an_end_inside_a_chunk_is_a_cut) {
    for (std::size_t size = 1; size < stored_hi.size(); ++size) {
        EXPECT_EQ(decode(opening + stored_hi + stored_hi.substr(0, size)), "hi(cut)") << size;
    }
}

TEST_F(compression_test, damage_to_any_byte_is_a_cut_and_gives_no_wrong_bytes) {
    for (std::size_t index = 0; index < opening.size() + compressed_hi.size(); ++index) {
        auto bytes = opening + compressed_hi;
        bytes[index] ^= 0x10;
        EXPECT_EQ(decode(bytes), "(cut)") << "byte " << index;
    }
}

TEST_F(compression_test, a_chunk_that_breaks_the_format_is_a_cut_at_once) {
    const std::map<std::string, std::string> broken{
        {"no opening", stored_hi},
        {"no room for a checksum", opening + from_hex("01020000 0000")},
        {"16 MiB long", opening + from_hex("00ffffff")},
        {"4 GiB when decoded", opening + from_hex("00090000 00000000 ffffffff0f")},
    };
    for (const auto& [fault, bytes] : broken) {
        start();
        coded->send(bytes);
        settle();
        EXPECT_TRUE(plain->cut()) << fault;
    }
}

} // namespace
} // namespace culvert::test
