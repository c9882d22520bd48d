#include "server/visits.hpp"

#include "io/tap.hpp"
#include "server/forwarding.hpp"
#include "server/loading.hpp"
#include "session/control.hpp"

namespace culvert::server {
namespace {

io::task<> load_compression(const std::shared_ptr<const config::configuration>& config) {
    return load_plugins(config, {&session::provider_of(*config, session::role::compression)});
}

stream until_closed(const target& proxy, stream work) {
    static constexpr char tag = 0;
    if (proxy.attachment(&tag) == nullptr) {
        proxy.attach(&tag, box<io::leash>("the proxy has closed"));
    }
    return unbox<io::leash>(proxy.attachment(&tag)).hold(std::move(work));
}

void relay_visit(stream leg, stream work, const visit& admitted) {
    const auto& [proxy, session] = admitted.who;
    if (proxy->ends_visits) {
        work = until_closed(*proxy, std::move(work));
    }
    if (session && session->terms.end_of_work() == io::tunnel_end::half_close) {
        io::relay(std::move(leg), std::move(work), proxy->owner->terms.end_of_work(),
                  proxy->path.counters());
        return;
    }
    // The end of frpc's input is the end of both directions, so its leg is the relay's tunnel.
    auto holder = std::make_shared<io::traffic>();
    holder->kept = admitted.keeps_session;
    io::relay(io::with_counters(std::move(work), proxy->path.counters()), std::move(leg),
              io::tunnel_end::full_close, std::move(holder));
}

} // namespace

io::task<> serve_visit(const session::current_setup& tools, stream& leg, visit admitted) {
    const auto& proxy = admitted.who.proxy;
    std::uint32_t bits = admitted.asked.use_encryption ? std::uint32_t{CULVERT_LEG_ENCRYPTED} : 0;
    if (admitted.asked.use_compression) {
        bits |= CULVERT_LEG_COMPRESSED;
        const auto config = tools.get()->shared_configuration();
        co_await load_compression(config);
    }
    auto work = co_await fetch_work(proxy, admitted.ends);

    auto answered = std::move(leg);
    const wire::message reply = wire::new_visitor_conn_resp{.proxy_name = proxy->proxy_name};
    co_await session::write_message(answered, reply);
    const auto secret = value(proxy->definition.get())["secretKey"].text();
    relay_visit(session::with_layers(tools, std::move(answered), secret, bits), std::move(work),
                admitted);
}

} // namespace culvert::server
