#include "io/datagram_table.hpp"

#include "io/datagram_socket.hpp"
#include "io/loop.hpp"

namespace culvert::io {
namespace {

culvert_handle* open_datagram_socket(const culvert_udp_options* raw,
                                     culvert_error* error) noexcept {
    return guarded(error, [&] {
        const udp_options options{.host = std::string(view(raw->host)),
                                  .port = raw->port,
                                  .peer = raw->peer,
                                  .flags = raw->flags,
                                  .receive_buffer = raw->receive_buffer,
                                  .send_buffer = raw->send_buffer,
                                  .scope = raw->scope};
        return box<datagram_socket>(options).release();
    });
}

culvert_handle* start_lookup(culvert_text host, std::uint16_t port, culvert_on_resolved on_resolved,
                             void* context) noexcept {
    auto wanted = std::make_shared<bool>();
    const auto result = std::make_shared<resolution>();
    job report = [=, still = std::weak_ptr(wanted)] {
        if (!still.expired()) {
            std::vector<address> found(result->addresses.size());
            std::ranges::transform(result->addresses, found.begin(), &socket_address::portable);
            on_resolved(context, found.data(), found.size(), text(result->failure));
        }
    };
    const std::string name(view(host));
    if (const auto literal = parse_ip(name, port)) {
        result->addresses.emplace_back(*literal);
        loop::current().post(std::move(report));
    } else {
        loop::current().offload([=] { *result = resolve(name, port); }, std::move(report));
    }
    return box<std::shared_ptr<void>>(std::move(wanted)).release();
}

} // namespace

const culvert_datagrams& datagram_table() noexcept {
    static constexpr auto of = unbox<datagram_socket>;
    static constexpr culvert_datagrams table{
        .size = sizeof(culvert_datagrams),
        .open = open_datagram_socket,
        .watch =
            [](culvert_handle* raw, culvert_on_datagrams on_datagrams,
               culvert_on_udp_events on_events, void* context) noexcept {
                of(raw).watch({on_datagrams, context}, {on_events, context});
            },
        .local_address = [](culvert_handle* raw) noexcept { return of(raw).local(); },
        .send = [](culvert_handle* raw,
                   const datagram* outgoing) noexcept { return of(raw).send(*outgoing); },
        .reserve = [](culvert_handle* raw,
                      std::size_t size) noexcept { return of(raw).reserve(size); },
        .flush = [](culvert_handle* raw) noexcept { of(raw).flush(); },
        .take_losses = [](culvert_handle* raw) noexcept { return of(raw).take_losses(); },
        .resolve = start_lookup,
    };
    return table;
}

} // namespace culvert::io
