// UDP sockets and lookups, as a plugin sees them.

#include "support/loop_test.hpp"

#include <culvert/datagram.hpp>

namespace culvert::test {
namespace {

/// A socket that keeps all that it hears of.
struct mailbox : pinned {
    explicit mailbox(udp_socket given) : socket(std::move(given)) { socket.watch(this); }
    explicit mailbox(const udp_options& options = {.host = "127.0.0.1"})
        : mailbox(udp_socket(options)) {}

    void on_datagrams(std::span<const datagram> batch) {
        for (const auto& each : batch) {
            payloads.emplace_back(view(each.payload));
            last = each;
        }
    }
    void on_socket_events(std::uint32_t more) { events |= more; }

    void send(const address& to, std::string_view payload) {
        ASSERT_TRUE(socket.send({.payload = text(payload), .peer = to}));
    }

    udp_socket socket;
    std::vector<std::string> payloads;
    datagram last{};
    std::uint32_t events = 0;
};

class datagram_test : public loop_test {
protected:
    ::testing::AssertionResult gets(mailbox& receiver, std::size_t count) {
        return run_until([&] { return receiver.payloads.size() >= count; });
    }

    ::testing::AssertionResult hears_of(mailbox& owner, std::uint32_t event) {
        return run_until([&] { return (owner.events & event) != 0; });
    }
};

TEST_F(datagram_test, a_connected_socket_shares_a_port_and_a_second_listener_does_not) {
    udp_options shared{.host = "127.0.0.1", .flags = CULVERT_UDP_SHARED};
    const auto second_listener = [&] { return failure_of([&] { udp_socket{shared}; }); };
    std::optional<mailbox> listener(std::in_place, shared);
    const auto place = listener->socket.local();
    shared.port = place.port;
    EXPECT_NE(second_listener(), "");

    mailbox known;
    mailbox stranger;
    auto connected = shared;
    connected.peer = known.socket.local();
    mailbox session(connected);
    EXPECT_NE(second_listener(), "");

    listener.reset();
    settle();
    listener.emplace(shared);
    known.send(place, "known");
    stranger.send(place, "strange");
    ASSERT_TRUE(gets(session, 1));
    ASSERT_TRUE(gets(*listener, 1));
    EXPECT_EQ(session.payloads, std::vector<std::string>{"known"});
    EXPECT_EQ(listener->payloads, std::vector<std::string>{"strange"});
}

TEST_F(datagram_test, each_size_keeps_its_bounds_and_its_place) {
    mailbox sender;
    mailbox receiver;
    std::vector<std::string> sent;
    for (const std::size_t size : {9U, 9U, 9U, 4U, 4U, 9U, 0U, 0U, 1U, 1400U, 1400U, 0U, 65507U}) {
        sender.send(receiver.socket.local(), sent.emplace_back(noise(size, sent.size())));
    }
    ASSERT_TRUE(gets(receiver, sent.size()));
    EXPECT_TRUE(receiver.payloads == sent);
    EXPECT_EQ(to_text(receiver.last.peer), to_text(sender.socket.local()));
}

TEST_F(datagram_test, more_than_a_batch_reaches_each_of_two_peers) {
    mailbox sender;
    std::array<mailbox, 2> receivers;
    std::array<std::vector<std::string>, 2> sent;
    for (std::size_t index = 0; index < 350; ++index) {
        const auto which = index < 200 ? index % 2 : 0;
        sender.send(receivers.at(which).socket.local(),
                    sent.at(which).emplace_back(noise(10, index)));
    }
    for (const std::size_t which : {0U, 1U}) {
        ASSERT_TRUE(gets(receivers.at(which), sent.at(which).size()));
        EXPECT_TRUE(receivers.at(which).payloads == sent.at(which));
    }
}

TEST_F(datagram_test, a_payload_can_be_built_in_the_queue) {
    mailbox sender;
    mailbox receiver;
    for (const std::string_view word : {"first", "other", "end"}) {
        const auto room = sender.socket.reserve(1200);
        sender.send(receiver.socket.local(), {room.data(), word.copy(room.data(), room.size())});
    }
    ASSERT_TRUE(gets(receiver, 3));
    EXPECT_EQ(receiver.payloads, (std::vector<std::string>{"first", "other", "end"}));
}

TEST_F(datagram_test, one_that_cannot_be_sent_is_counted_and_the_rest_leave) {
    mailbox sender;
    mailbox receiver;
    sender.send(receiver.socket.local(), "before");
    sender.send(receiver.socket.local(), noise(largest_datagram + 1));
    sender.send(receiver.socket.local(), "after");
    ASSERT_TRUE(gets(receiver, 2));
    EXPECT_EQ(receiver.payloads, (std::vector<std::string>{"before", "after"}));
    EXPECT_EQ(sender.events, CULVERT_UDP_TOO_LARGE | CULVERT_UDP_LOST);
    EXPECT_EQ(sender.socket.take_losses(), 1U);
    EXPECT_EQ(sender.socket.take_losses(), 0U);
}

TEST_F(datagram_test, an_overflow_in_the_kernel_is_counted) {
    mailbox sender;
    mailbox receiver({.host = "127.0.0.1", .receive_buffer = 4096});
    for (std::size_t size = 1000; size < 1050; ++size) {
        sender.send(receiver.socket.local(), noise(size));
    }
    ASSERT_TRUE(gets(receiver, 1));
    settle();
    sender.send(receiver.socket.local(), "this one carries the count");
    ASSERT_TRUE(hears_of(receiver, CULVERT_UDP_LOST));
    EXPECT_EQ(receiver.payloads.size() + receiver.socket.take_losses(), 51U);
}

TEST_F(datagram_test, ecn_bits_travel) {
    mailbox sender({.host = "127.0.0.1", .flags = CULVERT_UDP_DONT_FRAGMENT});
    mailbox receiver({.host = "127.0.0.1", .flags = CULVERT_UDP_ECN});
    ASSERT_TRUE(sender.socket.send(
        {.payload = text("x"), .peer = receiver.socket.local(), .ecn = 2, .hop_limit = 7}));
    ASSERT_TRUE(gets(receiver, 1));
    EXPECT_EQ(receiver.last.ecn, 2);
}

TEST_F(datagram_test, a_connected_socket_hears_of_a_refusal_and_goes_on) {
    const auto port = mailbox().socket.local();
    settle();
    mailbox sender({.peer = port});
    sender.send({}, "nobody");
    ASSERT_TRUE(hears_of(sender, CULVERT_UDP_REFUSED));
    mailbox receiver({.host = "127.0.0.1", .port = port.port});
    sender.send({}, "somebody");
    ASSERT_TRUE(gets(receiver, 1));
    EXPECT_EQ(receiver.payloads.front(), "somebody");
}

TEST_F(datagram_test, a_socket_changes_hands_with_what_waits_in_it) {
    mailbox sender;
    mailbox first;
    sender.send(first.socket.local(), "waiting");
    auto given = first.socket.release();
    settle();
    mailbox second{udp_socket(std::move(given))};
    ASSERT_TRUE(gets(second, 1));
    EXPECT_TRUE(first.payloads.empty());
}

TEST_F(datagram_test, a_port_that_is_opened_again_in_the_same_turn_loses_nothing) {
    mailbox sender;
    udp_socket old({.host = "127.0.0.1"});
    const udp_options same{.host = "127.0.0.1", .port = old.local().port};
    EXPECT_NE(failure_of([&] { udp_socket{same}; }).find("already in use"), std::string::npos);
    sender.send(old.local(), "before");
    sender.socket.flush();
    old = {};
    mailbox fresh(same);
    ASSERT_TRUE(gets(fresh, 1));
}

TEST_F(datagram_test, a_handler_may_destroy_its_socket) {
    struct quitter {
        udp_socket socket{{.host = "127.0.0.1"}};
        void on_datagrams(std::span<const datagram> /*batch*/) { socket = {}; }
        void on_socket_events(std::uint32_t /*events*/) {}
    } receiver;
    receiver.socket.watch(&receiver);
    mailbox sender;
    for (std::size_t size = 1; size < 100; ++size) {
        sender.send(receiver.socket.local(), noise(size));
    }
    EXPECT_TRUE(run_until([&] { return !receiver.socket; }));
}

TEST_F(datagram_test, a_lookup_answers_from_the_loop_unless_it_is_released) {
    std::vector<address> found;
    const auto note = [&](std::span<const address> all, std::string_view /*reason*/) {
        found.push_back(all.front());
    };
    std::ignore = resolve_name("127.0.0.1", 1, note);
    const auto literal = resolve_name("127.0.0.2", 2, note);
    const auto name = resolve_name("localhost", 3, note);
    EXPECT_TRUE(found.empty());
    ASSERT_TRUE(run_until([&] { return found.size() >= 2; }));
    EXPECT_EQ(to_text(found[0]), "127.0.0.2:2");
    EXPECT_TRUE(is_loopback(found[1]) && found[1].port == 3);
}

} // namespace
} // namespace culvert::test
