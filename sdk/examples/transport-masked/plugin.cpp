// The `masked` transport: TCP with every bit inverted. That is no protection, and the manifest
// claims none, so the host still puts TLS and the multiplexer on top.
//
//     server    maskedBindPort = 7001
//     client    transport.protocol = "masked", serverPort = 7001

#include <culvert/filter.hpp>
#include <culvert/net.hpp>
#include <culvert/transport.hpp>

namespace {

using culvert::stream;

char invert(char byte) noexcept {
    return static_cast<char>(~byte);
}

/// `filter` holds what the socket cannot take yet, and keeps the plugin loaded while it lives.
class masked_stream final : public culvert::filter<masked_stream> {
public:
    explicit masked_stream(stream socket) noexcept : filter(std::move(socket)) {}

    bool encode(std::string_view plain) {
        std::ranges::transform(plain, output().prepare(plain.size()).begin(), invert);
        output().commit(plain.size());
        return true;
    }

    culvert::status peek(std::string_view& lent) {
        if (input_.empty()) {
            const auto room = input_.prepare(64 << 10);
            const auto result = lower().read(room);
            std::ranges::transform(room.first(culvert::count_of(result)), room.begin(), invert);
            input_.commit(culvert::count_of(result));
            if (result <= 0) {
                return result;
            }
        }
        lent = input_.bytes();
        return culvert::status_of(lent.size());
    }

    void consume(std::size_t count) noexcept { input_.consume(count); }

private:
    culvert::buffer input_;
};

stream masked(stream socket) {
    return socket ? stream(new masked_stream(std::move(socket))) : stream();
}

struct masked_transport {
    static culvert::handle listen(culvert::value config, const culvert::stream_handler& on_accept) {
        return culvert::listen_tcp({.host = config["bindAddr"].text(),
                                    .port = config["maskedBindPort"].integer<std::uint16_t>()},
                                   [=](stream socket) { on_accept(masked(std::move(socket))); });
    }

    static culvert::handle dial(culvert::value config, const culvert::outcome_handler& on_dialed) {
        return culvert::dial_tcp({.host = config["serverAddr"].text(),
                                  .port = config["serverPort"].integer<std::uint16_t>()},
                                 [=](stream socket, std::string_view failure) {
                                     on_dialed(masked(std::move(socket)), failure);
                                 });
    }
};

} // namespace

CULVERT_PLUGIN(culvert::transport_type<masked_transport>("masked"))
