#include "support/loop_test.hpp"

#include <culvert/http/reader.hpp>
#include <culvert/http/writer.hpp>
#include <culvert/prefixed.hpp>

#include <rapidcheck.h>

namespace culvert::test {
namespace {

constexpr std::string_view chunked_head =
    "POST /c HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";

/// Writes down the requests on a stream as "target(body)trailers;", and then how it ended.
class transcriber : pinned {
public:
    explicit transcriber(stream from) : from_(std::move(from)) {
        from_.on_ready(bind<&transcriber::on_ready>(this));
        on_ready(0);
    }

    std::string text;
    bool done = false;

private:
    void on_ready(std::uint32_t /*events*/) {
        status result = 1;
        while (!done && result > 0) {
            result = in_body_ ? read_body() : read_head();
        }
        if (!done && result != CULVERT_AGAIN) {
            const std::array faults{"cut", "malformed", "too large"};
            text += result == CULVERT_END ? "end"
                                          : faults.at(static_cast<std::size_t>(in_.why_failed()));
            done = true;
        }
    }

    status read_head() {
        std::string_view bytes;
        const auto result = in_.peek_head(from_, bytes);
        if (http::request_head request; result > 0) {
            done = parse_request(bytes, request) != 0;
            text.append(done ? "refused" : std::string(request.target) + "(");
            in_.consume_head(from_, request);
            in_body_ = true;
        }
        return result;
    }

    status read_body() {
        std::string_view bytes;
        const auto result = in_.peek_body(from_, bytes);
        if (result > 0) {
            text += bytes;
            in_.consume_body(from_, bytes.size());
        } else if (result == CULVERT_END) {
            text += ")";
            for (const auto& each : in_.trailers()) {
                text.append(each.name).append("=").append(each.value);
            }
            text += ";";
            in_body_ = false;
            return 1;
        }
        return result;
    }

    stream from_;
    http::reader in_;
    bool in_body_ = false;
};

class framing_test : public loop_test {
protected:
    std::string transcript_of(std::string_view bytes, const stream_shape& shape = {}) {
        auto ends = memory_pair(shape);
        talker sender(std::move(ends.far));
        sender.send(bytes);
        sender.shutdown();
        transcriber receiver(std::move(ends.near));
        EXPECT_TRUE(run_until([&] { return receiver.done; }));
        return receiver.text;
    }

    void expect_at_every_split(std::string_view bytes, std::string_view wanted) {
        for (std::size_t offset = 1; offset < bytes.size(); ++offset) {
            for (const bool lends : {false, true}) {
                auto shape = split_at(offset);
                shape.lends_bytes = lends;
                ASSERT_EQ(transcript_of(bytes, shape), wanted) << offset << " " << lends;
            }
        }
        EXPECT_EQ(transcript_of(bytes, {.splits = {1}, .lends_bytes = true}), wanted);
    }
};

TEST_F(framing_test, pipelined_requests_are_told_apart_however_they_are_split) {
    expect_at_every_split("POST /s HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\nabc\r\n" +
                              std::string(chunked_head) +
                              "2;x=y\r\nde\r\n0A\r\n0123\r\n6789\r\n0\r\nSum: 1\r\n\r\n"
                              "GET /n HTTP/1.1\r\nHost: a\r\n\r\n",
                          "/s(abc);/c(de0123\r\n6789)Sum=1;/n();end");
}

TEST_F(framing_test, a_message_that_stops_early_is_cut) {
    const auto whole = std::string(chunked_head) + "2\r\nde\r\n0\r\nSum: 1\r\n\r\n";
    for (std::size_t size = 1; size < whole.size(); ++size) {
        EXPECT_TRUE(transcript_of(whole.substr(0, size)).ends_with("cut")) << size;
    }
    EXPECT_EQ(transcript_of("PUT / HTTP/1.0\r\nContent-Length: 3\r\n\r\nab"), "/(abcut");
}

TEST_F(framing_test, chunks_are_held_to_the_letter) {
    for (const auto* body :
         {"x\r\n", "\r\n", "-1\r\n", "0x1\r\n", " 1\r\n", "1 1\r\n", "1\n", "\n", "1;a\rb\r\n",
          "10000000000000000\r\n", "1\r\nab\r\n", "1\r\na\n", "0\r\nno colon\r\n\r\n", "0\r\n\n"}) {
        EXPECT_TRUE(transcript_of(std::string(chunked_head) + body).ends_with("malformed")) << body;
    }
}

TEST_F(framing_test, heads_chunk_lines_and_trailers_are_bounded) {
    const std::string opening = "GET / HTTP/1.0\r\nA: ";
    const auto filled = opening + std::string(http::largest_head - opening.size() - 4, 'a');
    EXPECT_EQ(transcript_of(filled + "\r\n\r\n"), "/();end");
    EXPECT_EQ(transcript_of(filled + "a\r\n\r\n"), "too large");

    const std::string head(chunked_head);
    EXPECT_EQ(transcript_of(head + "1;" + std::string(8 * kib, 'a')), "/c(too large");
    std::string trailers;
    while (trailers.size() < 20 * kib) {
        trailers += "A: b\r\n";
    }
    EXPECT_EQ(transcript_of(head + "0\r\n" + trailers), "/c(too large");
}

TEST_F(framing_test, another_protocol_is_refused_without_waiting_for_a_head) {
    EXPECT_EQ(transcript_of("\x16\x03\x01"), "refused");
    EXPECT_EQ(transcript_of("GET / HTTP/1.1\nHost: a\n\n"), "refused");
}

TEST_F(framing_test, what_is_written_in_any_pieces_is_read_back) {
    EXPECT_TRUE(rc::check([&](const std::vector<std::string>& pieces, bool lends) {
        http::writer out;
        out.begin_request("POST", "/w");
        out.add("Host", "a");
        out.end_head(http::framing::chunked);
        std::string body;
        for (const auto& piece : pieces) {
            out.add_body(piece);
            body += piece;
        }
        const std::array trailers{http::field{"Content-Length", "1"}, http::field{"T", "v"}};
        out.end_body(trailers);
        const auto split = *rc::gen::inRange<std::size_t>(50, 500);
        RC_ASSERT(transcript_of(out.waiting(), {.splits = {split}, .lends_bytes = lends}) ==
                  "/w(" + body + ")T=v;end");
    }));
}

TEST_F(framing_test, a_writer_holds_little_for_a_stream_that_takes_nothing) {
    auto ends = memory_pair({.capacity = kib});
    http::writer out;
    out.end_head(http::framing::chunked);
    const auto piece = noise(mib);
    while (out.write_body(ends.near, piece) > 0) {
        ASSERT_LE(out.waiting().size(), 128 * kib);
    }
    EXPECT_EQ(out.flush(ends.near), CULVERT_AGAIN);
}

TEST_F(framing_test, a_prefix_comes_before_the_streams_own_bytes) {
    auto ends = memory_pair();
    const auto prefix = noise(mib);
    talker near(with_prefix(prefix, std::move(ends.near)));
    talker far(std::move(ends.far));
    far.send("rest");
    far.shutdown();
    near.send("reply");
    ASSERT_TRUE(run_until([&] { return near.ended() && far.received() == "reply"; }));
    EXPECT_TRUE(same_bytes(near.received(), prefix + "rest"));
}

} // namespace
} // namespace culvert::test
