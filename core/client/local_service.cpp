#include "client/local_service.hpp"

#include "io/await.hpp"
#include "io/dial.hpp"
#include "io/log.hpp"
#include "io/tap.hpp"
#include "wire/framing.hpp"
#include "wire/proxy_header.hpp"

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

/// Finds a local service whose machine has vanished.
constexpr auto local_keepalive = 60s;

/// Those of the session whose work connection a plugin is being given. Sessions may overlap.
thread_local const session::terms* terms_being_served = nullptr;

tcp_options local_options(value definition) {
    tcp_options options{.host = definition["localIP"].text(),
                        .port = definition["localPort"].integer<std::uint16_t>()};
    const auto literal = parse_ip(options.host, options.port);
    options.keepalive = literal && is_loopback(*literal) ? 0s : local_keepalive;
    return options;
}

endpoints endpoints_in(const wire::start_work_conn& start) {
    const auto destination = start.dst_addr.empty() ? "127.0.0.1" : start.dst_addr;
    return {.source = parse_ip(start.src_addr, start.src_port).value_or(address{}),
            .destination = parse_ip(destination, start.dst_port).value_or(address{})};
}

} // namespace

local_service::local_service(const session::current_setup& tools,
                             std::shared_ptr<culvert_session> server, const session::setup& fresh,
                             value definition)
    : tools_(&tools), server_(std::move(server)), name_(definition["name"].text()),
      secret_key_(definition["secretKey"].text()),
      path_(CULVERT_CLIENT, tools, definition, "[" + name_ + "]"),
      local_(local_options(definition)), dials_a_name_(!parse_ip(local_.host, local_.port)),
      grouped_(!definition["loadBalancer"]["group"].text().empty()) {
    request_.proxy_name = name_on_server(fresh.config()["user"].text(), name_);
    request_.proxy_type = definition["type"].text();
    request_.body = fresh.configuration().proxy_to_wire(definition, request_.proxy_name);
    if (const auto version = definition["transport"]["proxyProtocolVersion"].text();
        !version.empty()) {
        proxy_header_ = version == "v1" ? wire::proxy_header_v1 : wire::proxy_header_v2;
    }
    try {
        std::ignore = wire::encode(request_);
        const auto parts = session::proxy_parts(fresh.configuration().plugins(), definition);
        std::ranges::for_each(parts, &plugin::provision::preload);
        code_ = parts.front()->owner;
        keeps_work_ = parts.front()->keeps_work;
        bare_signals_ = parts.front()->bare_signals;
        type_ = &parts.front()->table<culvert_proxy>();
        opening_under_ = fresh.config();
        half_.reset(checked(type_->open_service, this, definition.raw()));
        opening_under_ = {};
    } catch (const failure& cause) {
        throw failure(fmt::format("proxy {}: {}", name_, cause.what()));
    }
}

local_service::~local_service() = default;

void local_service::serve(stream work, const wire::start_work_conn& start,
                          const session::terms& terms) {
    end_of_work_ = terms.end_of_work();
    const auto user = endpoints_in(start);
    if (!bare_signals_ || user.source.port != 0) {
        work = path_.open(std::move(work), terms.secret);
    }
    if (grouped_ && terms.has(session::dial_reports)) {
        // The relay is the first to use it, and starts only when the local service has answered.
        work = io::with_sign_of_use(std::move(work));
    }
    terms_being_served = &terms;
    type_->serve(half_.get(), work.release(), &user);
    terms_being_served = nullptr;
}

bool local_service::peer_has(std::string_view extension) const {
    return terms_being_served != nullptr && terms_being_served->has(extension);
}

void local_service::count(std::string_view counter, std::uint64_t by) {
    path_.count(counter, by);
}

stream local_service::count_traffic(stream work) {
    return io::with_counters(std::move(work), path_.counters());
}

std::string local_service::proxy_header(const endpoints& user, bool for_datagrams) const {
    if (proxy_header_ == nullptr) {
        return {};
    }
    const auto write = for_datagrams ? wire::proxy_header_v2_datagram : proxy_header_;
    return write(user.source, user.destination);
}

handle local_service::hold() {
    return box<std::shared_ptr<local_service>>(shared_from_this());
}

void local_service::forward_work(stream work, const endpoints& user) {
    io::loop::current().tasks().spawn(
        connect_and_relay(shared_from_this(), std::move(work), user, end_of_work_));
}

void local_service::forward_leg(stream leg, std::uint32_t bits, const endpoints& user) {
    try {
        leg = path_.open(std::move(leg), secret_key_, bits);
        io::loop::current().tasks().spawn(
            connect_and_relay(shared_from_this(), std::move(leg), user, session::end_of_leg(bits)));
    } catch (const failure& cause) {
        log::warn("{} {}", path_.label(), cause.what());
    }
}

io::task<> local_service::connect_and_relay(std::shared_ptr<const local_service> self, stream work,
                                            endpoints user, io::tunnel_end meaning) {
    try {
        auto local = co_await io::dial(self->local_);
        if (self->dials_a_name_) {
            self->refuse_own_web_server(local.peer());
        }
        if (self->proxy_header_ != nullptr) {
            const auto header = self->proxy_header_(user.source, user.destination);
            co_await io::write_all(local, header);
        }
        io::relay(std::move(local), std::move(work), meaning, self->path_.counters());
    } catch (const failure& cause) {
        log::warn("{} local service refused: {}", self->path_.label(), cause.what());
    }
}

/// The config is checked for this too, but what a name stands for shows only now.
void local_service::refuse_own_web_server(const address& reached) const {
    const auto tools = tools_->get();
    const auto web = tools->config()["webServer"];
    if (is_loopback(reached) && reached.port == web["port"].integer() &&
        web["password"].text().empty()) {
        throw failure("it is the client's own web server, which has no password");
    }
}

} // namespace culvert::client
