// Tests of the built plugin on the SDK's test host, which needs no sockets.

#include <culvert/test/expect.hpp>
#include <culvert/test/host.hpp>

namespace {

namespace test = culvert::test;
using test::expect;
using test::expect_equal;

void relays_both_ways() {
    test::host host(CULVERT_PLUGIN_FILE);
    auto proxy = host.open_proxy("newtype", {{"remotePort", 6000}});
    auto user = host.connect(6000);
    auto service = proxy.accept();

    user.send("ping");
    expect_equal(service.receive(), "ping");
    service.send("pong");
    expect_equal(user.receive(), "pong");
}

void holds_its_port_while_it_is_open() {
    const test::host host(CULVERT_PLUGIN_FILE);
    const auto open = [&] { return host.open_proxy("newtype", {{"remotePort", 6000}}); };
    {
        const auto first = open();
        expect_equal(first.announced(), ":6000");
        expect_equal(test::failure_of(open), "port already used");
    }
    expect(!host.is_listening(6000));
}

} // namespace

int main() {
    return test::run({relays_both_ways, holds_its_port_while_it_is_open});
}
