#include "exchange.hpp"

#include <culvert/log.hpp>

namespace culvert::http {
namespace {

/// A request with more body than this is not sent a second time.
constexpr std::size_t largest_repeated_body = 64 << 10;

/// A user on HTTP/2 who does not read leaves interim responses waiting. Each counts with its
/// fields.
constexpr std::size_t interim_allowance = 128 << 10;
constexpr std::size_t interim_overhead = 2 << 10;

std::size_t size_of(const head& message) noexcept {
    std::size_t size = 0;
    for (const auto& each : message.fields) {
        size += each.name.size() + each.value.size();
    }
    return size;
}

/// These schemes log in the connection, and whoever uses it next would be taken for this user.
bool logs_connection_in(const request_head& request) noexcept {
    const auto offered = request.find("Authorization");
    const auto scheme = offered.substr(0, offered.find(' '));
    return same_token(scheme, "NTLM") || same_token(scheme, "Negotiate");
}

} // namespace

exchange::exchange(user_context& user, callback<> on_ready) : user_(&user), on_ready_(on_ready) {}

exchange::~exchange() {
    if (is_tunnel_ && !tunnel_ended_) {
        return; // The user's side was cut, even if the backend's has ended.
    }
    if (auto work = attempt_ ? attempt_->leave() : stream()) {
        user_->remember(to_.state);
        to_.state->put(*user_, std::move(work), is_personal_);
    }
}

void exchange::start(request_head request, route found) {
    keep(std::move(request));
    request_ended_ = request_.body == framing::none;
    auto verdict = admit(request_, *user_, std::move(found));
    if (auto* const refusal = std::get_if<own_response>(&verdict)) {
        answer(std::move(*refusal));
        return;
    }
    to_ = std::get<destination>(std::move(verdict));
    strip_request(request_, *user_);
    // A proxy may take CONNECT only as the first request on a connection.
    begin_attempt(request_.method == "CONNECT" ? stream() : to_.state->take(*user_));
}

void exchange::keep(request_head request) {
    request_ = std::move(request);
    const auto size = request_.method.size() + request_.target.size() + size_of(request_);
    auto* room = texts_.prepare(size).data();
    const auto copy = [&room](std::string_view& text) {
        text = {room, text.copy(room, text.size())};
        room += text.size();
    };
    copy(request_.method);
    copy(request_.target);
    for (auto& each : request_.fields) {
        copy(each.name);
        copy(each.value);
    }
    texts_.commit(size);
}

void exchange::begin_attempt(stream pooled) {
    auto& next = attempt_.emplace(user_->rules().backend_patience, on_ready_);
    write_request(next.out(), request_, to_.authority, to_.state->headers(), *user_);
    next.out().add_body(body_so_far_.bytes());
    if (request_ended_) {
        next.end_request({});
    }
    is_personal_ = logs_connection_in(request_) || to_.state->keeps_apart(*user_);
    was_pooled_ = static_cast<bool>(pooled);
    if (was_pooled_) {
        next.use(std::move(pooled));
    } else {
        next.connect(to_.proxy, user_->ends());
    }
}

status exchange::write(std::string_view body) {
    if (own_ || (request_ended_ && is_answered_ && !is_tunnel_)) {
        return status_of(body.size());
    }
    if (request_ended_ && !is_answered_) {
        return CULVERT_AGAIN;
    }
    const auto result = attempt_->write(body);
    record(body.substr(0, count_of(result)));
    return result;
}

void exchange::record(std::string_view body) {
    if (!body.empty() && may_repeat_) {
        may_repeat_ = request_.is_idempotent() && !is_answered_ &&
                      body_so_far_.size() + body.size() <= largest_repeated_body;
        if (may_repeat_) {
            body_so_far_.append(body);
        } else {
            body_so_far_.clear();
        }
    }
}

void exchange::end_request(std::span<const field> trailers) {
    if (std::exchange(request_ended_, true)) {
        tunnel_ended_ = true;
        if (is_tunnel_ && is_answered_) {
            attempt_->shutdown();
        }
    } else if (attempt_) {
        std::vector<field> kept;
        std::ranges::copy_if(trailers, std::back_inserter(kept), [](const field& each) {
            return !is_about_forwarding(each.name) && !same_token(each.name, "Host");
        });
        may_repeat_ = may_repeat_ && kept.empty();
        attempt_->end_request(kept);
    }
}

const response_head* exchange::peek_response() {
    while (!own_) {
        if (attempt_->peek_response(request_.method, response_)) {
            if (accept_response()) {
                break;
            }
        } else if (attempt_->problem() == setback::none) {
            return nullptr;
        } else {
            on_setback();
        }
    }
    return &response_;
}

bool exchange::accept_response() {
    if (response_.status == 101 && request_.upgrade().empty()) {
        give_up(502, "the backend switched protocols unasked");
    } else if (interim_size_ > interim_allowance) {
        give_up(502, "the backend sent too many interim responses");
    } else {
        is_tunnel_ = response_.status == 101 ||
                     (request_.method == "CONNECT" && response_.status / 100 == 2);
        response_.keep_alive = response_.keep_alive && !ends_connection(request_);
        rewrite_response(response_, request_, to_.state->headers());
    }
    return !own_;
}

void exchange::on_setback() {
    const auto why = attempt_->problem();
    if (!try_again(why)) {
        const auto reason = attempt_->reason();
        give_up(why == setback::silent || reason == CULVERT_FAILURE_UNANSWERED ? 504 : 502, reason);
    }
}

/// What a backend may have seen is sent again only if doing it twice is harmless.
bool exchange::try_again(setback why) {
    const bool is_harmless = why == setback::hung_up && request_.is_idempotent();
    if (!may_repeat_ || (why != setback::unreached && !is_harmless)) {
        return false;
    }
    if (was_pooled_) {
        begin_attempt({}); // Not from the pool, whose others may have closed with this one.
        return true;
    }
    auto other = to_.proxy.alternative();
    if (!other) {
        return false;
    }
    // A group's members have the same password, so the request needs no new check.
    to_.state = user_->backend_of(other);
    to_.proxy = std::move(other);
    begin_attempt({});
    return true;
}

void exchange::give_up(unsigned status, std::string_view reason) {
    auto line = "[" + to_.proxy.definition()["name"].text() + "] ";
    line.append("no response, so ").append(std::to_string(status)).append(": ").append(reason);
    write_log(CULVERT_WARN, line.append(" (user ").append(user_->ip()).append(")"));
    answer(own_response(status, status == 504 ? "The service did not answer in time."
                                              : "The service is not available."));
}

void exchange::answer(own_response response) {
    attempt_.reset();
    body_so_far_.clear();
    own_ = std::make_unique<own_response>(std::move(response));
    own_length_ = std::to_string(own_->page().size());
    response_ = {};
    response_.status = own_->status;
    response_.reason = reason_phrase(own_->status);
    response_.fields = {{"Content-Type", page_type}, {"Content-Length", own_length_}};
    if (!own_->extra_name.empty()) {
        response_.fields.push_back({own_->extra_name, own_->extra_value});
    }
    if (request_.method != "HEAD") {
        own_unread_ = own_->page();
        response_.body = framing::sized;
        response_.length = own_unread_.size();
    }
}

void exchange::consume_response() {
    is_answered_ = !response_.is_interim();
    interim_size_ += is_answered_ ? 0 : interim_overhead + size_of(response_);
    if (attempt_) {
        attempt_->consume_response(response_);
        if (is_tunnel_ && tunnel_ended_) {
            attempt_->shutdown();
        }
    }
}

status exchange::peek(std::string_view& lent) {
    if (attempt_) {
        return attempt_->peek(lent);
    }
    lent = own_unread_;
    return status_of(lent.size());
}

void exchange::consume(std::size_t count) {
    if (attempt_) {
        attempt_->consume(count);
    } else {
        own_unread_.remove_prefix(count);
    }
}

std::span<const field> exchange::trailers() const noexcept {
    return attempt_ ? attempt_->trailers() : std::span<const field>();
}

void exchange::relay(stream user) {
    attempt_->relay(to_.proxy, std::move(user));
}

} // namespace culvert::http
