// An HTTP/2 session that is handed bytes and time. The connection serves no host, so each request
// gets a page of the server's own.

#include "h2_session.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

std::string h2_number(std::size_t number, std::size_t width) {
    std::string bytes;
    while (width-- > 0) {
        bytes += static_cast<char>(number >> (8 * width));
    }
    return bytes;
}

std::string h2_frame(nghttp2_frame_type type, unsigned flags, std::size_t id,
                     const std::string& payload = {}) {
    return h2_number(payload.size(), 3) + h2_number(type, 1) + h2_number(flags, 1) +
           h2_number(id, 4) + payload;
}

std::string h2_opening(const std::string& settings = {}) {
    return NGHTTP2_CLIENT_MAGIC + h2_frame(NGHTTP2_SETTINGS, 0, 0, settings);
}

/// GET http://a/
std::string h2_get(std::size_t id,
                   unsigned flags = NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM) {
    return h2_frame(NGHTTP2_HEADERS, flags, id, "\x82\x86\x84\x01\x01"s + "a");
}

std::string h2_cancel(std::size_t id) {
    return h2_frame(NGHTTP2_RST_STREAM, 0, id, h2_number(NGHTTP2_CANCEL, 4));
}

std::string h2_goaway(std::size_t last_id, nghttp2_error_code why) {
    return h2_frame(NGHTTP2_GOAWAY, 0, 0, h2_number(last_id, 4) + h2_number(why, 4));
}

class h2_session_test : public loop_test {
protected:
    h2_session_test() { begin(); }

    void begin() {
        session.emplace(callback<>{[](void*) {}});
    }

    std::string answer_to(std::string_view bytes) {
        session->receive(bytes);
        session->start_requests(user);
        return produced();
    }

    std::string answer_after(std::chrono::seconds passed) {
        session->age(passed);
        return produced();
    }

    stream_pair ends = memory_pair();
    http::user_context user{{.rules = std::make_shared<const http::settings>(value()),
                             .serves = [](std::string_view) { return false; }},
                            ends.near};
    part<http::h2_session> session;

private:
    std::string produced() {
        buffer output;
        EXPECT_FALSE(session->produce(output));
        return std::string(output.bytes());
    }
};

TEST_F(h2_session_test, input_may_be_split_anywhere) {
    const auto input = h2_opening() + h2_get(1);
    const auto whole = answer_to(input);
    ASSERT_NE(whole.find("Misdirected Request"), std::string::npos);
    const auto page = whole.substr(whole.find("<!"));
    for (std::size_t offset = 1; offset < input.size(); ++offset) {
        begin();
        auto answer = answer_to(input.substr(0, offset));
        answer += answer_to(input.substr(offset));
        EXPECT_EQ(answer.size(), whole.size()) << offset;
        EXPECT_TRUE(answer.ends_with(page)) << offset;
    }
}

TEST_F(h2_session_test, only_requests_keep_a_connection_from_being_idle) {
    answer_to(h2_opening());
    EXPECT_EQ(answer_after(4min), "");
    answer_to(h2_get(1));
    EXPECT_EQ(answer_after(4min), "");
    answer_to(h2_frame(NGHTTP2_PING, 0, 0, "8 bytes."));
    EXPECT_EQ(answer_after(2min), h2_goaway(1, NGHTTP2_NO_ERROR));
    EXPECT_TRUE(session->is_over());
}

TEST_F(h2_session_test, a_head_has_a_minute_however_it_trickles) {
    answer_to(h2_opening() + h2_get(1, 0));
    EXPECT_EQ(answer_after(40s), "");
    answer_to(h2_frame(NGHTTP2_CONTINUATION, 0, 1, "\x90"));
    EXPECT_EQ(answer_after(40s), h2_goaway(1, NGHTTP2_NO_ERROR));
    EXPECT_TRUE(session->is_over());
}

TEST_F(h2_session_test, an_upgraded_request_is_answered_behind_the_preface) {
    session->upgrade({{.fields = {{"Host", "a"}}}, "GET", "/"}, "");
    EXPECT_EQ(answer_to("").find("Misdirected Request"), std::string::npos);
    EXPECT_NE(answer_to(h2_opening()).find("Misdirected Request"), std::string::npos);
}

TEST_F(h2_session_test, the_preface_has_a_minute) {
    answer_to(NGHTTP2_CLIENT_MAGIC);
    EXPECT_EQ(answer_after(40s), "");
    EXPECT_EQ(answer_after(40s), h2_goaway(0, NGHTTP2_NO_ERROR));
}

TEST_F(h2_session_test, a_stream_that_takes_nothing_for_five_minutes_is_reset) {
    const auto no_window = h2_number(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + h2_number(0, 4);
    answer_to(h2_opening(no_window) + h2_get(1));
    EXPECT_EQ(answer_after(4min), "");
    EXPECT_EQ(answer_to(h2_frame(NGHTTP2_WINDOW_UPDATE, 0, 1, h2_number(1, 4))),
              h2_frame(NGHTTP2_DATA, 0, 1, "<"));
    EXPECT_EQ(answer_after(4min), "");
    EXPECT_EQ(answer_after(2min), h2_cancel(1));
    EXPECT_FALSE(session->is_over());
}

TEST_F(h2_session_test, a_refused_request_that_does_not_end_is_reset_after_a_while) {
    const auto stop = h2_frame(NGHTTP2_RST_STREAM, 0, 1, h2_number(NGHTTP2_NO_ERROR, 4));
    EXPECT_FALSE(answer_to(h2_opening() + h2_get(1, NGHTTP2_FLAG_END_HEADERS)).ends_with(stop));
    EXPECT_EQ(answer_after(5s), "");
    EXPECT_EQ(answer_to(h2_frame(NGHTTP2_DATA, 0, 1, "more")), "");
    EXPECT_EQ(answer_after(5s), stop);
}

TEST_F(h2_session_test, a_request_that_is_cancelled_at_once_is_not_started) {
    answer_to(h2_opening());
    session->receive(h2_get(1) + h2_cancel(1));
    EXPECT_EQ(session->next_request(), nullptr);
    EXPECT_EQ(answer_to(h2_get(3) + h2_cancel(3)), "");
}

TEST_F(h2_session_test, time_renews_the_allowance_of_resets) {
    answer_to(h2_opening());
    std::size_t id = 1;
    const auto cancel = [&](int count) {
        std::string frames;
        for (; count > 0; --count, id += 2) {
            frames += h2_get(id) + h2_cancel(id);
        }
        return answer_to(frames);
    };
    EXPECT_EQ(cancel(500), "");
    EXPECT_EQ(answer_after(2s), "");
    EXPECT_EQ(cancel(60), "");
    const auto last = id;
    EXPECT_EQ(cancel(1), h2_goaway(last, NGHTTP2_ENHANCE_YOUR_CALM));
}

} // namespace
} // namespace culvert::test
