#include "support/loop_test.hpp"

#include <culvert/descriptor.hpp>
#include <culvert/http/fetcher.hpp>
#include <culvert/loop.hpp>

#include <arpa/inet.h>

namespace culvert::http {
namespace {

using namespace std::chrono_literals;

class fetcher_test : public test::loop_test {
protected:
    /// The kernel takes connections for it, and nobody ever answers them.
    fetcher_test() {
        sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof place;
        auto* raw = reinterpret_cast<sockaddr*>(&place);
        EXPECT_EQ(::bind(silent_.get(), raw, size), 0);
        EXPECT_EQ(::listen(silent_.get(), 64), 0);
        EXPECT_EQ(::getsockname(silent_.get(), raw, &size), 0);
        silent_url = "http://127.0.0.1:" + std::to_string(ntohs(place.sin_port));
    }

    void fetch(const fetcher& from, fetch_request request) {
        requests.push_back(from.fetch(
            std::move(request), [this](const fetch_result& got) { errors.push_back(got.error); }));
    }

    std::string error_of(const fetcher& from, fetch_request request) {
        errors.clear();
        fetch(from, std::move(request));
        EXPECT_TRUE(errors.empty()) << "called back from within the call";
        return run_until([&] { return !errors.empty(); }) ? errors.front() : "";
    }

    std::string silent_url;
    std::vector<std::string> errors;
    std::vector<handle> requests;

private:
    descriptor silent_{::socket(AF_INET, SOCK_STREAM, 0)};
};

TEST_F(fetcher_test, silent_servers_do_not_use_up_the_pool) {
    for (int count = 0; count < 12; ++count) {
        fetch(fetcher({.timeout = 1h}), {.url = silent_url});
    }
    bool has_run = false;
    const auto other_work = offload([] { return true; }, [&](bool ran) { has_run = ran; });
    EXPECT_TRUE(run_until([&] { return has_run; }));
    EXPECT_TRUE(errors.empty());
}

TEST_F(fetcher_test, a_silent_server_holds_up_no_other_request) {
    const fetcher shared({.timeout = 1h});
    fetch(shared, {.url = silent_url});
    EXPECT_NE(error_of(shared, {.url = "http://127.0.0.1:" + std::to_string(unused_port())}), "");
}

TEST_F(fetcher_test, limits_time_and_requests) {
    EXPECT_EQ(error_of(fetcher({.timeout = 30ms}), {.url = silent_url}), "Timeout was reached");

    const fetcher narrow({.timeout = 1h, .most_requests = 1});
    fetch(narrow, {.url = silent_url});
    EXPECT_EQ(error_of(narrow, {.url = silent_url}), "too many requests are under way");
}

TEST_F(fetcher_test, refuses_other_schemes_and_broken_fields) {
    const fetcher any({});
    EXPECT_EQ(error_of(any, {.url = "file:///dev/null"}), "not an http or https URL");
    EXPECT_EQ(error_of(any, {.url = silent_url, .fields = {"A: b\r\nC: d"}}),
              "a header field has a line break");
}

TEST(fetched_urls, are_told_apart_by_who_can_listen) {
    EXPECT_EQ(kind_of_url("https://id.example/a"), url_kind::secure);
    EXPECT_EQ(kind_of_url("http://[::1]:1"), url_kind::loopback);
    EXPECT_EQ(kind_of_url("http://localhost"), url_kind::loopback);
    EXPECT_EQ(kind_of_url("http://127.0.0.1@id.example"), url_kind::exposed);
    EXPECT_EQ(kind_of_url("id.example"), url_kind::invalid);
    EXPECT_EQ(form_body({{"a b", "c&d"}, {"e", ""}}), "a%20b=c%26d&e=");
}

} // namespace
} // namespace culvert::http
