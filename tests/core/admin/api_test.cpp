// The web server on loopback with mock controls, called by hand, by the admin client and by the
// commands.

#include "admin/gate.hpp"
#include "admin/web_server.hpp"
#include "cli/admin_commands.hpp"
#include "io/await.hpp"
#include "io/listener.hpp"

#include "loop_test.hpp"

#include <culvert/admin_client.hpp>
#include <culvert/openssl.hpp>

#include <nlohmann/json.hpp>
#include <openssl/pem.h>

#include <future>

namespace culvert::admin {
namespace {

using nlohmann::json;
using ::testing::_;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

class mock_controls : public controls {
public:
    virtual ~mock_controls() = default;

    [[nodiscard]] culvert_side side() const override { return CULVERT_CLIENT; }
    [[nodiscard]] const std::string& config_path() const override { return path; }
    [[nodiscard]] std::shared_ptr<const session::setup> setup() const override { return tools; }

    MOCK_METHOD(io::task<reload_report>, reload, (reload_request), (override));
    MOCK_METHOD(io::task<>, validate, (std::string), (override));
    MOCK_METHOD(io::task<std::vector<session::proxy_status>>, status, (), (override));
    MOCK_METHOD(void, stop, (), (override));

    std::string path;
    std::shared_ptr<const session::setup> tools;
};

template <class T>
io::task<T> later(T result) {
    co_await io::sleep(1ms);
    co_return result;
}

template <class T>
auto yields(const T& result) {
    return [result] { return later(result); };
}

auto throws_error(const std::string& part) {
    return ThrowsMessage<admin_client::error>(HasSubstr(part));
}

auto has_status(int status) {
    return StartsWith("HTTP/1.1 " + std::to_string(status));
}

std::uint16_t free_port() {
    return io::listener({.host = "127.0.0.1"}, {}).port();
}

/// A blocking connection to loopback.
class caller {
public:
    explicit caller(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
        io::socket_address where(parse_ip("127.0.0.1", port).value_or(address()));
        io::set_option(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 8});
        EXPECT_EQ(::connect(socket_.get(), where.data(), where.size()), 0);
    }

    void send(std::string_view bytes) const {
        EXPECT_EQ(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
    }

    /// Up to `mark`, or else to the end of the connection.
    [[nodiscard]] std::string receive(std::string_view mark = {}) const {
        std::string got;
        for (char next = 0; mark.empty() || !got.ends_with(mark); got += next) {
            if (const auto count = ::recv(socket_.get(), &next, 1, 0); count <= 0) {
                EXPECT_TRUE(count == 0 || errno == ECONNRESET) << "still open after: " << got;
                break;
            }
        }
        return got;
    }

private:
    io::descriptor socket_;
};

class api_test : public loop_test {
protected:
    api_test() { target.path = folder / "config.json"; }

    [[nodiscard]] config::load_options source() const {
        return {.side = CULVERT_CLIENT, .path = target.path, .bundled_plugins = CULVERT_PLUGINS};
    }

    void configure(json keys = json::object()) {
        keys.emplace("port", port);
        write("config.json", json{{"webServer", keys}}.dump());
        target.tools =
            std::make_shared<session::setup>(CULVERT_CLIENT, config::configuration::load(source()));
        server.configure(*target.tools);
    }

    /// Runs a blocking call on another thread, and the loop on this one.
    template <class Call>
    auto beside_loop(Call call) {
        auto result = std::async(std::launch::async, [&] {
            const on_exit wake([&] { loop.stop(); });
            return call();
        });
        loop.run();
        return result.get();
    }

    std::string send(const std::string& bytes) {
        return beside_loop([&] {
            const caller peer(port);
            peer.send(bytes);
            return peer.receive();
        });
    }

    std::string ask(const std::string& line, const std::string& headers = "",
                    const std::string& body = "") {
        return send(line + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n" + headers +
                    "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
    }

    admin_client::reload_result reload(admin_client::options chosen = {},
                                       admin_client::reload_options how = {}) {
        chosen.port = chosen.port != 0 ? chosen.port : port;
        return beside_loop([&] { return admin_client(chosen).reload(how); });
    }

    /// What a command prints, and then its exit status.
    std::string output_of(int (*command)(const cli::admin_options&), cli::admin_options how = {}) {
        how.config = source();
        ::testing::internal::CaptureStdout();
        const int status = beside_loop([&] { return command(how); });
        return ::testing::internal::GetCapturedStdout() + std::to_string(status);
    }

    /// Writes NAME.crt, self-signed for localhost, and NAME.key. Returns the keys that name them.
    [[nodiscard]] json make_certificate(const std::string& name) const {
        const openssl::owned<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
        const openssl::owned<X509, X509_free> made(X509_new());
        auto* subject = X509_get_subject_name(made.get());
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, openssl::bytes("localhost"), -1, -1,
                                   0);
        X509_set_issuer_name(made.get(), subject);
        X509_gmtime_adj(X509_getm_notBefore(made.get()), -60);
        X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
        X509_set_pubkey(made.get(), key.get());
        X509_sign(made.get(), key.get(), EVP_sha256());

        const std::string stem = folder / name;
        using file = openssl::owned<BIO, BIO_free>;
        PEM_write_bio_X509(file(BIO_new_file((stem + ".crt").c_str(), "w")).get(), made.get());
        PEM_write_bio_PrivateKey(file(BIO_new_file((stem + ".key").c_str(), "w")).get(), key.get(),
                                 nullptr, nullptr, 0, nullptr, nullptr);
        return {{"tls", {{"certFile", stem + ".crt"}, {"keyFile", stem + ".key"}}}};
    }

    ::testing::StrictMock<mock_controls> target;
    web_server server{target};
    std::uint16_t port = free_port();
};

/// The status that `entry` refuses with, or 0.
unsigned verdict_of(const gate& entry, request::fields headers, const char* peer = "127.0.0.1") {
    const auto refusal =
        entry.refusal({.headers = std::move(headers)}, parse_ip(peer, 1).value_or(address()));
    return refusal ? refusal->status : 0;
}

TEST(gate_test, admits_only_loopback_without_a_password) {
    EXPECT_EQ(verdict_of({}, {}, "::1"), 0);
    EXPECT_EQ(verdict_of({}, {}, "::ffff:127.0.0.9"), 0);
    EXPECT_EQ(verdict_of({}, {}, "192.0.2.1"), 403);
    EXPECT_EQ(verdict_of({.user = "a"}, {}), 401);
    EXPECT_EQ(verdict_of({.user = "a"}, {{"authorization", "Basic YTo="}}), 0);
    EXPECT_EQ(verdict_of({.user = "a"}, {{"authorization", "Basic YTo="}}, "192.0.2.1"), 403);
    for (const auto* name : {"forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"}) {
        EXPECT_EQ(verdict_of({}, {{name, "127.0.0.1"}}), 403) << name;
    }
}

TEST(gate_test, admits_only_local_host_names_without_a_password) {
    const gate entry{.own_host = "box"};
    for (const auto* host : {"LOCALHOST", "localhost:1", "127.0.0.1:1", "[::1]:1", "box:1"}) {
        EXPECT_EQ(verdict_of(entry, {{"host", host}}), 0) << host;
    }
    for (const auto* host : {"example.com", "localhost.example.com:1", "192.0.2.1"}) {
        EXPECT_EQ(verdict_of(entry, {{"host", host}}), 403) << host;
    }
}

TEST(gate_test, admits_the_password_from_anywhere_but_another_site) {
    const auto with = [](const char* name, const char* content) {
        request::fields headers{{"authorization", "basic YTpi"}, {"host", "example.com:1"}};
        headers[name] = content;
        return verdict_of({.user = "a", .password = "b"}, headers, "192.0.2.1");
    };
    EXPECT_EQ(with("x-forwarded-for", "192.0.2.2"), 0);
    EXPECT_EQ(with("origin", "https://example.com:1"), 0);
    EXPECT_EQ(with("sec-fetch-site", "none"), 0);
    EXPECT_EQ(with("origin", "http://example.com:2"), 403);
    EXPECT_EQ(with("origin", "null"), 403);
    EXPECT_EQ(with("sec-fetch-site", "same-site"), 403);
    EXPECT_EQ(with("authorization", "Basic YTpj"), 401);
    EXPECT_EQ(with("authorization", "Bas"), 401);
}

TEST_F(api_test, asks_for_the_password_before_routing_and_before_any_body) {
    configure({{"user", "a"}, {"password", "b"}});
    EXPECT_THAT(ask("DELETE /healthz"),
                AllOf(has_status(200), HasSubstr("nosniff"), HasSubstr("no-store")));
    EXPECT_THAT(ask("GET /nowhere"), AllOf(has_status(401), EndsWith("\r\nUnauthorized\n"),
                                           HasSubstr(R"(Authenticate: Basic realm="Restricted")")));
    EXPECT_THAT(send("PUT /api/config HTTP/1.1\r\nExpect: 100-continue\r\n"
                     "Content-Length: 99999999999\r\n\r\n"),
                has_status(401));
    const std::string password = "Authorization: Basic YTpi\r\n";
    EXPECT_THAT(ask("GET /nowhere", password), EndsWith("404 page not found\n"));
    EXPECT_THAT(ask("HEAD /nowhere", password), AllOf(has_status(404), EndsWith("\r\n\r\n")));
    EXPECT_THAT(ask("POST /api/config", password),
                AllOf(has_status(405), HasSubstr("Allow: GET, PUT")));
}

TEST_F(api_test, refuses_what_is_malformed_or_too_large) {
    configure();
    const std::string put = "PUT /api/config HTTP/1.1\r\n";
    const std::string chunked = put + "Transfer-Encoding: chunked\r\n\r\n";
    EXPECT_THAT(send("\x16\x03\x01 hello\r\n\r\n"), has_status(400));
    EXPECT_THAT(ask("GET /healthz", "A: " + std::string(20000, 'a') + "\r\n"), has_status(431));
    EXPECT_THAT(send(put + "Content-Length: 16777217\r\n\r\n"), has_status(413));
    EXPECT_THAT(send(chunked + "1000001\r\n"), has_status(413));
    EXPECT_THAT(send(chunked + "1;" + std::string(40000, 'a')), has_status(431));
}

TEST_F(api_test, keeps_a_connection_alive_and_invites_a_body) {
    configure();
    EXPECT_CALL(target, validate("{}")).WillOnce([]() { return io::sleep(1ms); });
    beside_loop([&] {
        const caller peer(port);
        peer.send("PUT /api/config HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
        EXPECT_THAT(peer.receive("\r\n\r\n"), has_status(100));
        peer.send("{}GET /api/config HTTP/1.0\r\n\r\n");
        EXPECT_THAT(peer.receive("\r\n\r\n"), has_status(200));
        EXPECT_THAT(peer.receive(), AllOf(has_status(200), EndsWith("\r\n\r\n{}")));
    });
}

TEST_F(api_test, makes_room_among_silent_connections) {
    configure();
    std::vector<caller> silent;
    while (silent.size() < 64) {
        silent.emplace_back(port);
    }
    EXPECT_THAT(ask("GET /healthz"), has_status(200));
    EXPECT_EQ(silent.front().receive(), "");
}

TEST_F(api_test, replaces_only_a_valid_config_and_keeps_its_link_and_mode) {
    namespace fs = std::filesystem;
    configure();
    const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
    write("real/config", "old");
    fs::permissions(folder / "real/config", mode);
    target.path = folder / "link";
    fs::create_symlink("real/config", target.path);

    EXPECT_CALL(target, validate("bad")).WillOnce(::testing::Throw(invalid_config("one\ntwo")));
    EXPECT_THAT(ask("PUT /api/config", "", "bad"), HasSubstr(R"({"Code":400,"Msg":"one\ntwo"})"));
    EXPECT_THAT(ask("PUT /api/config"), has_status(400));
    EXPECT_THAT(ask("GET /api/config"), EndsWith("\r\nold"));

    EXPECT_CALL(target, validate("new")).WillOnce([]() { return io::sleep(1ms); });
    EXPECT_THAT(ask("PUT /api/config", "", "new"), has_status(200));
    EXPECT_THAT(ask("GET /api/config"), EndsWith("\r\nnew"));
    EXPECT_TRUE(fs::is_symlink(target.path));
    EXPECT_EQ(fs::status(target.path).permissions(), mode);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder / "real"), {}), 1);
}

TEST_F(api_test, lists_plugins) {
    configure();
    EXPECT_THAT(ask("GET /api/plugins"),
                HasSubstr(R"("provides":[{"interface":"culvert.proxy/1","name":"tcp"}])"));
}

TEST_F(api_test, reloads_strictly_only_when_asked) {
    configure();
    const auto expect_request = [&](bool strict, bool dry_run) {
        EXPECT_CALL(target, reload(FieldsAre(strict, dry_run))).WillOnce(yields(reload_report()));
    };
    expect_request(false, false);
    EXPECT_THAT(ask("GET /api/reload"), has_status(200));
    expect_request(true, true);
    EXPECT_THAT(ask("GET /api/reload?strictConfig=1&dryRun"), has_status(200));
    EXPECT_THAT(ask("GET /api/reload?dryRun=yes"), has_status(400));
}

TEST_F(api_test, answers_the_reload_that_moves_it_and_changes_its_password) {
    configure();
    const caller idle(port);
    const auto moved = free_port();
    EXPECT_CALL(target, reload(_))
        .WillOnce([&] {
            configure({{"port", moved}, {"password", "b"}});
            return later(reload_report{.new_login = true});
        })
        .WillOnce(yields(reload_report()));
    EXPECT_TRUE(reload().new_login);
    EXPECT_EQ(idle.receive(), "");
    EXPECT_THAT([&] { reload(); }, throws_error("refused"));
    EXPECT_THAT([&] { reload({.port = moved}); }, throws_error("api status code [401]"));
    EXPECT_FALSE(reload({.port = moved, .password = "b"}).new_login);
}

TEST_F(api_test, stays_as_it_was_when_it_cannot_be_configured) {
    configure();
    const io::listener taken({.host = "127.0.0.1"}, {});
    const io::listener neighbour({.host = "127.0.0.2", .port = port}, {});
    write("junk", "junk");
    const json junk{{"certFile", folder / "junk"}, {"keyFile", folder / "junk"}};
    const auto fails = [&](json keys, const char* complaint) {
        keys["password"] = "b";
        EXPECT_THAT([&] { configure(keys); }, ThrowsMessage<failure>(HasSubstr(complaint)));
        EXPECT_THAT(ask("GET /api/plugins"), has_status(200));
    };
    fails({{"port", taken.port()}}, "already in use");
    fails({{"addr", "127.0.0.2"}}, "already in use");
    fails({{"tls", junk}}, "webServer.tls.certFile");
}

TEST_F(api_test, answers_the_stop_that_closes_it) {
    configure();
    EXPECT_CALL(target, stop()).WillOnce([&] { server.close(); });
    EXPECT_EQ(output_of(cli::stop_command), "stop success\n0");
    configure();
    EXPECT_THAT(output_of(cli::stop_command), EndsWith("refused\n1"));
}

TEST_F(api_test, the_client_trusts_only_what_it_is_told_to) {
    const auto other = make_certificate("other");
    configure(make_certificate("own"));
    const std::string own_file = folder / "own.crt";
    const std::string other_file = folder / "other.crt";
    EXPECT_CALL(target, reload(_)).Times(3).WillRepeatedly(yields(reload_report()));
    EXPECT_NO_THROW(reload({.certificate_file = own_file}));
    EXPECT_NO_THROW(reload({.host = "localhost", .ca_file = own_file}));
    EXPECT_THAT([&] { reload({.certificate_file = other_file}); }, throws_error("is not the one"));
    EXPECT_THAT([&] { reload({.ca_file = own_file}); }, throws_error("verify failed"));
    EXPECT_THAT([&] { reload({.host = "localhost", .ca_file = other_file}); },
                throws_error("verify failed"));
    EXPECT_THROW(reload(), admin_client::error);
    configure(other);
    EXPECT_EQ(output_of(cli::reload_command), "reload success\n0");
}

TEST_F(api_test, the_client_gives_up_in_time) {
    configure();
    io::slot<reload_report> never;
    const auto wait = [&]() -> io::task<reload_report> { co_return co_await never.take(); };
    EXPECT_CALL(target, reload(_)).WillOnce([&] { return wait(); });
    EXPECT_THAT([&] { reload({.timeout = 500ms}); }, throws_error("no answer in time"));
    never.fill({});
}

/// Answers as frpc does: a reload with nothing, and what it does not know with 404.
io::task<> answer_as_frpc(stream connection, int& reloads) {
    std::array<char, std::string_view("GET /api/reload").size()> start{};
    co_await io::read_exactly(connection, start);
    const bool known = std::string_view(start.data(), start.size()) == "GET /api/reload";
    reloads += known ? 1 : 0;
    const auto answer = std::string("HTTP/1.1 ") + (known ? "200 OK" : "404 Not Found") +
                        "\r\nContent-Length: 0\r\n\r\n";
    co_await io::write_all(connection, answer);
    connection.finish();
}

TEST_F(api_test, the_client_reloads_frpc_but_never_for_a_dry_run) {
    int reloads = 0;
    const io::listener frpc({.host = "127.0.0.1", .port = port}, [&](stream accepted) {
        loop.tasks().spawn(answer_as_frpc(std::move(accepted), reloads));
    });
    EXPECT_EQ(reload().json, "");
    EXPECT_THAT([&] { reload({}, {.dry_run = true}); }, throws_error("cannot do a dry run"));
    EXPECT_EQ(reloads, 1);
}

TEST_F(api_test, the_reload_command_prints_the_plan) {
    configure({{"user", "a"}, {"password", "b"}});
    reload_report report{.dry_run = true, .needs_restart = {"threads"}, .new_login = true};
    report.changed.proxies = {{"a"}, {"b"}, {"c"}, std::vector<std::string>(10, "k")};
    report.changed.plugins = {{"d"}, {"e"}, {"f"}, {"tcp"}};
    report.changed.keys = {"auth.token", "threads"};
    report.warnings = {"weak token"};
    report.after = {.refused = {{"a", "no\x1b[2J\n"}}, .notes = {"a note"}};
    EXPECT_CALL(target, reload(FieldsAre(true, true))).WillRepeatedly(yields(report));
    EXPECT_EQ(output_of(cli::reload_command, {.dry_run = true}), R"(dry run: nothing was changed
  proxies added: a
  proxies changed: b
  proxies removed: c
  proxies kept: k, k, k, k, k, k, k, k and 2 more
  plugins added: d
  plugins changed: e
  plugins removed: f
  keys changed: auth.token, threads
  needs a restart: threads
  the client logs in anew
  proxy refused: a: no\x1b[2J\x0a
  a note
WARNING: weak token
0)");
    const auto typed = reload({.user = "a", .password = "b"}, {.dry_run = true});
    EXPECT_THAT(typed.plugins.kept, ElementsAre("tcp"));
    EXPECT_THAT(typed.refused, ElementsAre(Pair("a", "no\x1b[2J\n")));
    EXPECT_EQ(output_of(cli::reload_command, {.dry_run = true, .json = true}), typed.json + "0");
}

TEST_F(api_test, the_reload_command_prints_every_error) {
    configure();
    EXPECT_CALL(target, reload(_))
        .WillOnce(::testing::Throw(invalid_config("one\ntwo")))
        .WillOnce(::testing::Throw(failure("busy")));
    EXPECT_EQ(output_of(cli::reload_command), "api status code [400]\none\ntwo\n1");
    EXPECT_EQ(output_of(cli::reload_command, {.json = true}), "{\"Code\":500,\"Msg\":\"busy\"}\n1");
    configure({{"port", 0}});
    EXPECT_EQ(output_of(cli::reload_command),
              "web server port should be set if you want to use this feature\n1");
}

TEST_F(api_test, the_status_command_prints_a_table_for_each_type) {
    configure();
    const std::vector<session::proxy_status> proxies{
        {"web", "tcp", "start error", "port already used", "127.0.0.1:80", ""},
        {"game", "mine", "new", "", "", ""},
        {"ssh", "tcp", "running", "", "127.0.0.1:22", ":6000"}};
    EXPECT_CALL(target, status())
        .WillOnce(yields(std::vector<session::proxy_status>()))
        .WillOnce(yields(proxies));
    EXPECT_EQ(output_of(cli::status_command, {.json = true}), "{}\n0");
    EXPECT_EQ(output_of(cli::status_command), R"(Proxy Status...

MINE
Name  Status  LocalAddr  Plugin  RemoteAddr  Error
game  new

TCP
Name  Status       LocalAddr     Plugin  RemoteAddr  Error
ssh   running      127.0.0.1:22          :6000
web   start error  127.0.0.1:80                      port already used

0)");
}

} // namespace
} // namespace culvert::admin
