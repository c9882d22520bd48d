#include "admin/conversation.hpp"

#include "admin/routes.hpp"
#include "io/await.hpp"
#include "io/log.hpp"

namespace culvert::admin {
namespace {

constexpr std::chrono::seconds handshake_patience(10);
constexpr std::chrono::seconds head_patience(30); ///< Includes the time that a connection idles.
constexpr std::chrono::seconds body_patience(60);
constexpr std::chrono::milliseconds wrong_password_delay(200);

} // namespace

conversation::conversation(stream connection, const gate& entry, controls& target,
                           callback<> on_over)
    : connection_(std::move(connection)), peer_(connection_.peer()), gate_(&entry),
      target_(&target), on_over_(on_over) {
    talking_.spawn(talk());
}

void conversation::retire() {
    keep_alive_ = false;
    if (!owes_answer_) {
        talking_.cancel();
        end();
    }
}

io::task<> conversation::talk() {
    try {
        co_await io::finish_handshake(connection_)
            .within(handshake_patience, "no handshake in time");
        while (keep_alive_) {
            // Not inside the constructor, and not at the cost of the tunnel if requests pour in.
            co_await io::sleep(io::clock::duration::zero());
            co_await exchange();
        }
    } catch (const std::exception& cause) {
        log::debug("admin connection from {}: {}", to_text(peer_), cause.what());
    }
    end();
}

io::task<> conversation::exchange() {
    response answer;
    bool wants_body = true;
    try {
        auto asked = co_await reader_.read_head().within(head_patience, "no request in time");
        keep_alive_ = asked.keep_alive;
        wants_body = asked.method != "HEAD";
        answer = co_await decide(std::move(asked));
        keep_alive_ = keep_alive_ && !reader_.has_unread_body();
    } catch (const bad_request& cause) {
        answer = response::error(cause.status, cause.what());
        keep_alive_ = false;
    }
    const auto bytes = answer.head(keep_alive_) + (wants_body ? answer.body : "");
    co_await io::write_all(connection_, bytes).within(body_patience, "the answer was not taken");
    owes_answer_ = false;
}

io::task<response> conversation::decide(request asked) {
    if (asked.path == health_path) {
        co_return response();
    }
    if (auto refusal = gate_->refusal(asked, peer_)) {
        if (refusal->status == 401) {
            co_await io::sleep(wrong_password_delay);
        }
        co_return std::move(*refusal);
    }
    owes_answer_ = true;
    asked.body = co_await reader_.read_body().within(body_patience, "no body in time");
    co_return co_await respond(*target_, std::move(asked));
}

void conversation::end() {
    owes_answer_ = false;
    connection_.finish();
    on_over_();
}

} // namespace culvert::admin
