// Which game server a player reaches, for each way in which a connection may start.

#include <culvert/test/expect.hpp>
#include <culvert/test/host.hpp>

namespace {

namespace test = culvert::test;
using namespace std::literals;
using test::expect;
using test::expect_equal;

constexpr std::uint16_t port = 25565;

std::string varint(std::size_t number) {
    const auto low = static_cast<char>(number & 0x7f);
    return number < 0x80 ? std::string{low} : static_cast<char>(low | 0x80) + varint(number >> 7);
}

std::string handshake(const std::string& address, std::uint32_t version = 770) {
    const auto packet = '\0' + varint(version) + varint(address.size()) + address + "\x63\xdd\x02";
    return varint(packet.size()) + packet;
}

std::string utf16(std::string_view ascii) {
    std::string text{'\0', static_cast<char>(ascii.size())};
    for (const char letter : ascii) {
        text += {'\0', letter};
    }
    return text;
}

std::string legacy_ping(std::string_view address) {
    const auto rest = '\x4a' + utf16(address) + "\0\0\x63\xdd"s;
    return "\xfe\x01\xfa" + utf16("MC|PingHost") + '\0' + static_cast<char>(rest.size()) + rest;
}

struct two_games {
    test::host host{CULVERT_PLUGIN_FILE};
    test::proxy red = open({"red.example.com", "Crimson.example.com.", "RED.example.com"});
    test::proxy blue = open({"blue.example.com"});

    [[nodiscard]] test::proxy open(std::initializer_list<test::json> names) const {
        return host.open_proxy("minecraft",
                               {{"remotePort", port}, {"hostNames", test::json::array(names)}});
    }

    void expect_reaches(test::proxy& game, std::string_view opening, std::size_t split = 0) {
        auto player = host.connect(port);
        player.send(opening.substr(0, split));
        player.send(opening.substr(split));
        expect(game.accept().receive() == opening, "the game server got other bytes");
    }
};

void routes_by_name() {
    two_games games;
    games.expect_reaches(games.red, handshake("red.example.com") + "and the login behind it");
    games.expect_reaches(games.red, handshake("crimson.example.com"));
    games.expect_reaches(games.blue, handshake("blue.example.com"));
    expect_equal(games.red.announced(), "crimson.example.com:25565,red.example.com:25565");
}

void takes_any_spelling() {
    two_games games;
    for (const auto& address : {"Blue.Example.COM"s, "blue.example.com."s,
                                "blue.example.com\0FML\0"s, "blue.example.com.\0FML3\0"s}) {
        games.expect_reaches(games.blue, handshake(address));
    }
}

void takes_each_opening_in_any_split() {
    two_games games;
    const auto like_a_ping = handshake("blue.example.com\0"s + std::string(229, 'x'));
    expect(like_a_ping.starts_with("\xfe\x01"));
    for (const auto& opening :
         {handshake("blue.example.com"), handshake("blue.example.com", 0xffffffff),
          legacy_ping("Blue.example.com"), like_a_ping}) {
        for (std::size_t split = 0; split < opening.size(); ++split) {
            games.expect_reaches(games.blue, opening, split);
        }
    }
}

void turns_strangers_away_at_once() {
    two_games games;
    for (const auto& opening :
         {handshake("green.example.com"), handshake(""), handshake(std::string(999, 'x')),
          legacy_ping("green.example.com"), "\xfe\x01\xfa" + utf16("MC|PongHost"),
          "GET / HTTP/1.1\r\n"s, "\xff\xff\xff\xff\xff"s, "\x05\0\x01\x7f"s}) {
        auto player = games.host.connect(port);
        player.send(opening);
        expect(player.was_cut());
    }
    expect_equal(games.red.waiting() + games.blue.waiting(), 0);
}

void gives_up_on_a_ping_that_names_no_host() {
    two_games games;
    auto player = games.host.connect(port);
    player.send("\xfe\x01");
    expect(!player.was_cut());
    games.host.advance(10s);
    expect(player.was_cut());
}

void refuses_a_taken_name_and_keeps_none_of_the_others() {
    two_games games;
    expect_equal(
        test::failure_of([&] { return games.open({"a.example.com", "BLUE.example.com"}); }),
        "router config conflict");
    auto other = games.open({"a.example.com"});
    games.expect_reaches(other, handshake("a.example.com"));
}

} // namespace

int main() {
    return test::run({routes_by_name, takes_any_spelling, takes_each_opening_in_any_split,
                      turns_strangers_away_at_once, gives_up_on_a_ping_that_names_no_host,
                      refuses_a_taken_name_and_keeps_none_of_the_others});
}
