#include "client/server_session.hpp"

#include "io/await.hpp"
#include "io/log.hpp"

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

constexpr auto registration_patience = 20s;
constexpr auto first_retry = 1s;
constexpr auto latest_retry = 30s;
constexpr auto stream_patience = 30s;

} // namespace

server_session::server_session(std::shared_ptr<const session::setup> tools,
                               std::shared_ptr<const service_table> services, logged_in made,
                               io::loop_pool& loops)
    : context_(std::make_shared<work_context>(work_context{std::move(tools), std::move(services),
                                                           std::move(made.terms),
                                                           std::move(made.certificate)})),
      loops_(&loops), carrier_(std::move(made.carrier)),
      control_(
          context_->tools->layer_for(session::role::encryption)
              .wrap(std::move(made.control), context_->terms.secret),
          {.on_message = [this](const wire::message& received) { on_message(received); },
           .on_lost = [this](std::string_view reason, culvert_ending how) { end(reason, how); }}) {}

server_session::~server_session() {
    tasks_.cancel();
    if (ending_ == CULVERT_FINISH) {
        control_.finish();
        carrier_.finish();
    }
}

io::task<> server_session::run() {
    if (carrier_) {
        tasks_.spawn(accept_work());
    }
    for (const auto& [name, service] : *context_->services) {
        tasks_.spawn(keep_registered(service));
    }
    if (const std::chrono::seconds interval(
            context_->tools->config()["transport"]["heartbeatInterval"].integer());
        interval > 0s) {
        expect_pong();
        tasks_.spawn(send_heartbeats(interval));
    }
    co_await over_.wait();
}

void server_session::end(std::string_view reason, culvert_ending how) {
    if (!ending_) {
        ending_ = how;
        log::write(how == CULVERT_FINISH ? CULVERT_INFO : CULVERT_WARN,
                   fmt::format("[{}] session ends: {}", context_->terms.run_id, reason));
        over_.set();
    }
}

io::task<> server_session::keep_registered(std::shared_ptr<const local_service> service) {
    const auto& run_id = context_->terms.run_id;
    const wire::message request = service->request();
    for (std::chrono::seconds pause = first_retry;; pause = std::min(2 * pause, latest_retry)) {
        auto answer = control_.request<wire::new_proxy_resp>(request, service->wire_name());
        wire::new_proxy_resp reply;
        try {
            reply = co_await std::move(answer).within(registration_patience,
                                                      "the server does not answer");
        } catch (const io::timed_out& cause) {
            // It may yet succeed, and then the next try would collide with it.
            control_.send(wire::close_proxy{.proxy_name = service->wire_name()});
            reply.error = cause.what();
        }
        if (reply.error.empty()) {
            log::info("[{}] [{}] start proxy success{}{}", run_id, service->name(),
                      reply.remote_addr.empty() ? "" : ", at ", reply.remote_addr);
            co_return;
        }
        log::warn("[{}] [{}] start error: {}", run_id, service->name(), reply.error);
        co_await io::sleep(pause);
    }
}

io::task<> server_session::send_heartbeats(std::chrono::seconds interval) {
    const auto& auth = context_->tools->auth();
    // frpc sends none over a multiplexer, so its configs get by without the scope. Ours must too.
    const bool with_key = !context_->terms.proved && (auth.covers_heartbeats() || carrier_);
    while (true) {
        wire::ping heartbeat;
        try {
            if (with_key) {
                co_await sign(*context_, CULVERT_FOR_HEARTBEAT, heartbeat);
            }
            log::debug("[{}] send heartbeat to server", context_->terms.run_id);
            control_.send(heartbeat);
        } catch (const failure& cause) {
            log::warn("[{}] cannot sign a heartbeat: {}", context_->terms.run_id, cause.what());
        }
        co_await io::sleep(interval);
    }
}

io::task<> server_session::accept_work() {
    try {
        while (true) {
            auto work = co_await io::accept(carrier_);
            tasks_.spawn(await_user(context_, std::move(work)));
        }
    } catch (const failure& cause) {
        end(cause.what(), CULVERT_RESET);
    }
}

void server_session::on_message(const wire::message& received) {
    if (std::holds_alternative<wire::req_work_conn>(received)) {
        supply_work();
    } else if (std::holds_alternative<wire::ping>(received) &&
               context_->terms.has(wire::extension::server_ping)) {
        control_.send(wire::pong{});
    } else if (const auto* reply = std::get_if<wire::pong>(&received)) {
        if (!reply->error.empty()) {
            end("pong message contains error: " + reply->error, CULVERT_RESET);
        }
        expect_pong();
    }
}

void server_session::supply_work() {
    if (!carrier_) {
        lone_work_.spawn(loops_->next(), dial_work(context_));
    } else if (stream work; carrier_.open(stream_patience, work) > 0) {
        tasks_.spawn(offer_work(context_, std::move(work)));
    }
}

void server_session::expect_pong() {
    if (const auto timeout = context_->tools->heartbeat_timeout()) {
        pong_deadline_.start(*timeout);
    }
}

void server_session::on_missed_pong() {
    end("heartbeat timeout", CULVERT_RESET);
}

} // namespace culvert::client
