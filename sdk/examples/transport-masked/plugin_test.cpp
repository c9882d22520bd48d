// What the two ends of a masked connection see, and what is on the wire between them.

#include <culvert/test/expect.hpp>
#include <culvert/test/host.hpp>

namespace {

namespace test = culvert::test;
using test::expect;
using test::expect_equal;

void carries_more_than_the_socket_holds_and_then_the_end() {
    const test::host host(CULVERT_PLUGIN_FILE);
    auto transport = host.open_transport("masked", {{"maskedBindPort", 7001}});
    {
        auto client = transport.dial({{"serverPort", 7001}});
        auto server = transport.accept();
        const std::string much(1 << 20, 'x');
        client.send(much);
        client.shutdown();
        expect(server.receive() == much);
        expect(server.has_ended());
        server.send("thanks");
        expect_equal(client.receive(), "thanks");
        expect_equal(host.loose_objects(), 2);
    }
    expect_equal(host.loose_objects(), 0);
}

void inverts_the_bits_on_the_wire() {
    test::host host(CULVERT_PLUGIN_FILE);
    auto transport = host.open_transport("masked", {{"maskedBindPort", 7001}});
    auto wire = host.connect(7001);
    auto server = transport.accept();
    server.send("\x01\xf0");
    expect_equal(wire.receive(), "\xfe\x0f");
}

void says_why_a_dial_failed() {
    const test::host host(CULVERT_PLUGIN_FILE);
    const auto transport = host.open_transport("masked", {{"maskedBindPort", 7001}});
    expect_equal(test::failure_of([&] { return transport.dial({{"serverPort", 7002}}); }),
                 "connection refused");
}

} // namespace

int main() {
    return test::run({carries_more_than_the_socket_holds_and_then_the_end,
                      inverts_the_bits_on_the_wire, says_why_a_dial_failed});
}
