#include "client/backoff.hpp"
#include "client/client.hpp"
#include "io/listener.hpp"
#include "server/server.hpp"
#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <fmt/core.h>

#include <set>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

TEST(backoff_test, a_pause_is_short_next_to_the_outage_so_far) {
    client::backoff pauses(400ms, 20s, 1);
    for (auto outage = 0ms; outage < 1h;) {
        const auto pause = pauses.next();
        ASSERT_GE(pause, 200ms);
        ASSERT_LE(pause, std::clamp<std::chrono::milliseconds>(outage / 2, 400ms, 20s));
        outage += pause;
    }
}

TEST(backoff_test, pauses_grow_to_the_longest_until_a_reset) {
    client::backoff pauses(400ms, 20s, 1);
    for (int attempt = 0; attempt < 100; ++attempt) {
        std::ignore = pauses.next();
    }
    EXPECT_GE(pauses.next(), 10s);
    pauses.reset();
    EXPECT_LE(pauses.next(), 400ms);
}

TEST(backoff_test, clients_do_not_return_in_step) {
    std::set<std::chrono::milliseconds> first_pauses;
    std::mt19937 seeds; // NOLINT(cert-msc*): the same on every run.
    for (int count = 0; count < 50; ++count) {
        first_pauses.insert(
            client::backoff(400ms, 20s, static_cast<std::uint32_t>(seeds())).next());
    }
    EXPECT_GT(first_pauses.size(), 25U);
}

/// A real server and client in this process, with and without multiplexing.
class own_proxy_type_test : public loop_test, public ::testing::WithParamInterface<bool> {
protected:
    ~own_proxy_type_test() override {
        if (client_end) {
            client_end->drain();
        }
        EXPECT_TRUE(loops.stop(20s)); // Both ends have to outlive this.
    }

    void start(std::string_view proxy_keys) {
        const auto port = unused_port();
        const auto common =
            fmt::format("pluginDirs = ['{}']\ntransport.tcpMux = {}\n", COURIER_FOLDER, GetParam());
        const auto server_keys = fmt::format("bindAddr = '127.0.0.1'\nbindPort = {}\n", port);
        const auto client_keys = fmt::format(R"(
            serverAddr = '127.0.0.1'
            serverPort = {}
            [[proxies]]
            name = 'post'
            type = 'courier'
            localPort = {}
            {})",
                                             port, door.port(), proxy_keys);
        server_end.emplace(load_setup(CULVERT_SERVER, common + server_keys), loops);
        client_end.emplace(load_setup(CULVERT_CLIENT, common + client_keys), loops,
                           [](std::string_view reason) { ADD_FAILURE() << reason; });
    }

    std::string delivered() {
        EXPECT_TRUE(run_until([&] { return service && service->done(); }));
        return service && service->ended() ? service->received() : "(no good end)";
    }

private:
    part<talker> service;
    io::listener door{{.host = "127.0.0.1"},
                      [this](stream accepted) { service.emplace(std::move(accepted)); }};
    part<server::server> server_end;
    part<client::client> client_end;
};

INSTANTIATE_TEST_SUITE_P(tcp_mux, own_proxy_type_test, ::testing::Bool(),
                         ::testing::PrintToStringParamName());

TEST_P(own_proxy_type_test, requested_work_leads_to_the_local_service_and_names_the_user) {
    start("letter = 'hello'\ntransport.proxyProtocolVersion = 'v1'");
    EXPECT_EQ(delivered(), "PROXY TCP4 192.0.2.1 192.0.2.2 1000 2000\r\nhello");
}

TEST_P(own_proxy_type_test, the_plugin_sees_plain_bytes_whatever_the_proxys_layers) {
    start("letter = 'hello'\ntransport = {useEncryption = true, useCompression = true}");
    EXPECT_EQ(delivered(), "hello");
}

} // namespace
} // namespace culvert::test
