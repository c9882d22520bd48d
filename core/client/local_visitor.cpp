#include "client/local_visitor.hpp"

#include "io/await.hpp"
#include "io/log.hpp"
#include "io/tap.hpp"

#include <culvert/frp_keys.hpp>

namespace culvert::client {
namespace {

/// A little longer than a server waits for a work connection, so that it gets to say so.
constexpr std::chrono::seconds answer_patience{11};

std::string visited_name(value definition, value config) {
    const auto user = definition["serverUser"].text();
    return name_on_server(user.empty() ? config["user"].text() : user,
                          definition["serverName"].text());
}

io::task<> ask_to_visit(stream& connection, wire::message request) {
    co_await session::write_message(connection, request);
    const auto reply = co_await session::read_expected<wire::new_visitor_conn_resp>(connection);
    if (!reply.error.empty()) {
        throw failure(reply.error);
    }
}

} // namespace

// Its users are at this end, as a server's are, which is what the path's side is about.
local_visitor::local_visitor(const session::current_setup& tools, std::shared_ptr<uplink> server,
                             const visitor_table& running, const session::setup& fresh,
                             value definition)
    : server_(std::move(server)), running_(&running),
      proxy_name_(visited_name(definition, fresh.config())),
      secret_key_(definition["secretKey"].text()), fallback_(definition["fallbackTo"].text()),
      path_(CULVERT_SERVER, tools, definition, "[" + definition["name"].text() + "]"),
      shown_{.name = definition["name"].text(), .type = definition["type"].text() + " visitor"} {
    if (const auto port = definition["bindPort"]; port.integer() > 0) {
        shown_.local_address =
            host_and_port(definition["bindAddr"].text(), port.integer<std::uint16_t>());
    }
    try {
        const auto parts = session::visitor_parts(fresh.configuration().plugins(), definition);
        std::ranges::for_each(parts, &plugin::provision::preload);
        code_ = parts.front()->owner;
        type_ = &parts.front()->table<culvert_visitor_type>();
    } catch (const failure& cause) {
        throw failure(fmt::format("visitor {}: {}", shown_.name, cause.what()));
    }
}

void local_visitor::open(value definition, value config) {
    try {
        complaint_.clear();
        half_.reset(checked(type_->open, this, definition.raw(), config.raw()));
        log::info("{} start visitor success", path_.label());
    } catch (const failure& cause) {
        complaint_ = cause.what();
        log::warn("{} start error: {}", path_.label(), complaint_);
    }
}

session::proxy_status local_visitor::status() const {
    auto now = shown_;
    if (!is_open()) {
        now.status = "start error";
    } else if (now.status.empty()) {
        now.status = "running";
    }
    now.remote_address = now.remote_address.empty() ? proxy_name_ : now.remote_address;
    now.error = now.error.empty() ? complaint_ : now.error;
    now.counters = path_.named_counts();
    return now;
}

void local_visitor::set_status(std::string_view word, std::string_view remote_address,
                               std::string_view error) {
    shown_.status = word;
    shown_.remote_address = remote_address;
    shown_.error = error;
    complaint_.clear();
}

io::task<stream> local_visitor::open_leg(io::tunnel_end* meaning) {
    try {
        auto opened = co_await server_->open();
        const auto& terms = opened.context->terms;
        const auto now = session::unix_time();
        wire::message request = wire::new_visitor_conn{
            .run_id = terms.run_id,
            .proxy_name = proxy_name_,
            .sign_key = frp_signature(secret_key_, now),
            .timestamp = now,
            .use_encryption = (path_.layers() & CULVERT_LEG_ENCRYPTED) != 0,
            .use_compression = (path_.layers() & CULVERT_LEG_COMPRESSED) != 0,
            .work_key = terms.work_key};
        co_await ask_to_visit(opened.connection, std::move(request))
            .within(answer_patience, "the server does not answer");
        complaint_.clear();
        if (meaning != nullptr) {
            *meaning = terms.end_of_work();
        }
        co_return path_.open(std::move(opened.connection), secret_key_);
    } catch (const failure& cause) {
        complaint_ = cause.what();
        throw;
    }
}

void local_visitor::forward_user(stream user) {
    io::loop::current().tasks().spawn(connect_and_relay(shared_from_this(), std::move(user)));
}

io::task<> local_visitor::connect_and_relay(std::shared_ptr<local_visitor> self, stream user) {
    try {
        auto meaning = io::tunnel_end::full_close;
        auto leg = co_await self->open_leg(&meaning);
        io::relay(std::move(user), std::move(leg), meaning, self->path_.counters());
    } catch (const failure& cause) {
        log::warn("{} start new visitor connection error: {}", self->path_.label(), cause.what());
    }
}

handle local_visitor::connect(outcome_handler on_connected) {
    return io::report_outcome(open_leg(nullptr), std::move(on_connected));
}

void local_visitor::relay(stream user, stream leg, std::uint32_t bits) {
    try {
        leg = path_.open(std::move(leg), secret_key_, bits);
        io::relay(std::move(user), std::move(leg), session::end_of_leg(bits), path_.counters());
    } catch (const failure& cause) {
        log::warn("{} {}", path_.label(), cause.what());
    }
}

void local_visitor::fall_back(stream user) {
    const auto found = running_->find(fallback_);
    if (found != running_->end() && found->second->is_open() &&
        found->second->type_->take_user != nullptr) {
        found->second->type_->take_user(found->second->half_.get(), user.release());
    } else {
        log::warn("{} fallbackTo: the visitor [{}] takes no connections", path_.label(), fallback_);
    }
}

stream local_visitor::count_traffic(stream leg) {
    return io::with_counters(std::move(leg), path_.counters());
}

} // namespace culvert::client
