#include "client/server_session.hpp"

#include "io/await.hpp"
#include "io/log.hpp"

namespace culvert::client {
namespace {

using namespace std::chrono_literals;

constexpr auto stream_patience = 30s;

} // namespace

server_session::server_session(std::shared_ptr<const session::setup> tools, logged_in made,
                               io::loop_pool& loops,
                               std::function<void(const wire::foreign&)> for_plugins)
    : tools_(std::make_shared<session::current_setup>(std::move(tools))),
      context_(std::make_shared<work_context>(
          work_context{tools_, std::move(made.auth), services_, std::move(made.terms),
                       std::move(made.certificate), made.destination, renewal()})),
      loops_(&loops), for_plugins_(std::move(for_plugins)), carrier_(std::move(made.carrier)),
      control_(
          tools_->get()
              ->layer_for(session::role::encryption)
              .wrap(std::move(made.control), context_->terms.secret),
          {.on_message = [this](const wire::message& received) { on_message(received); },
           .on_lost = [this](std::string_view reason, culvert_ending how) { end(reason, how); }}),
      proxies_(control_, context_->terms, *services_) {
    if (carrier_) {
        tasks_.spawn(accept_work());
    }
    if (const std::chrono::seconds interval(
            tools_->get()->config()["transport"]["heartbeatInterval"].integer());
        interval > 0s) {
        expect_pong();
        tasks_.spawn(send_heartbeats(interval));
    }
}

/// A server that has reloaded its certificate must prove itself again, which takes a login.
std::function<void()> server_session::renewal() const {
    return [&home = io::loop::current(), self = self_] {
        home.post([self] {
            if (*self != nullptr) {
                (*self)->end("the server has another certificate", CULVERT_FINISH);
            }
        });
    };
}

server_session::~server_session() {
    *self_ = nullptr;
    tasks_.cancel();
    if (ending_ == CULVERT_FINISH) {
        control_.finish();
        carrier_.finish();
    }
}

io::task<culvert_ending> server_session::over() {
    co_await over_.wait();
    co_return ending_.value_or(CULVERT_RESET);
}

void server_session::end(std::string_view reason, culvert_ending how) {
    if (!ending_) {
        ending_ = how;
        log::write(how == CULVERT_FINISH ? CULVERT_INFO : CULVERT_WARN,
                   fmt::format("[{}] session ends: {}", context_->terms.run_id, reason));
        over_.set();
    }
}

io::task<> server_session::send_heartbeats(std::chrono::seconds interval) {
    const auto& auth = *context_->auth;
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
    } else if (std::holds_alternative<wire::reloaded>(received)) {
        proxies_.retry_refused();
    } else if (const auto* message = std::get_if<wire::foreign>(&received)) {
        for_plugins_(*message);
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

stream server_session::open_stream() {
    stream opened;
    if (carrier_ && carrier_.open(stream_patience, opened) <= 0) {
        throw failure(carrier_.why_cut());
    }
    return opened;
}

void server_session::expect_pong() {
    if (const auto timeout = tools_->get()->heartbeat_timeout()) {
        pong_deadline_.start(*timeout);
    }
}

void server_session::on_missed_pong() {
    end("heartbeat timeout", CULVERT_RESET);
}

} // namespace culvert::client
