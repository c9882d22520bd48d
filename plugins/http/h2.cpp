// Moves bytes between a user's stream and an `h2_session`. Frames are made as soon as there is a
// reason, while a backend's bytes are still lent, and are written once, at the end of the turn.

#include "h2.hpp"

#include "h2_session.hpp"

#include <culvert/http/target.hpp>
#include <culvert/openssl.hpp>
#include <culvert/vhost.hpp>

#include <openssl/evp.h>

namespace culvert::http {
namespace {

constexpr std::size_t h2_read_size = 64 << 10;
constexpr int h2_reads_per_turn = 4;

/// Timeouts are counted in ticks, so that no request has to read the clock or set a timer.
constexpr std::chrono::seconds h2_tick{5};

constexpr std::string_view switching_to_h2c =
    "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n";

/// The payload of a SETTINGS frame, from HTTP2-Settings. Each setting is eight base64url digits.
std::optional<std::string> offered_settings(const request_head& request) {
    std::string digits(request.find("HTTP2-Settings"));
    std::ranges::replace(digits, '-', '+');
    std::ranges::replace(digits, '_', '/');
    std::string payload(digits.size() / 8 * 6, '\0');
    if (request.count("HTTP2-Settings") != 1 || digits.size() % 8 != 0 ||
        EVP_DecodeBlock(openssl::writable(payload), openssl::bytes(digits),
                        openssl::length(digits)) != openssl::length(payload)) {
        return std::nullopt;
    }
    return payload;
}

class h2_connection : loose_object {
public:
    explicit h2_connection(entrance way_in)
        : way_in_(std::move(way_in)), may_move_(!way_in_.is_secure()) {}

    void upgrade(std::string_view head) {
        request_head request;
        std::ignore = parse_request(head, request);
        output_.append(switching_to_h2c);
        session_.upgrade(request, offered_settings(request).value_or(""));
    }

    void serve(stream user, std::string_view read_ahead) {
        if (!read_ahead.empty()) {
            session_.receive(read_ahead);
        }
        arrive(std::move(user));
    }

private:
    /// All that is bound to one loop.
    struct residence {
        residence(h2_connection* owner, stream arrived)
            : user(std::move(arrived)), context(owner->way_in_, user),
              end_of_turn(bind<&h2_connection::end_turn>(owner)),
              watchdog(bind<&h2_connection::on_tick>(owner)),
              shutdown(watch_shutdown(bind<&h2_connection::on_shutdown>(owner))) {}

        stream user;
        user_context context;
        timer end_of_turn;
        timer watchdog;
        handle shutdown;
    };

    ~h2_connection() = default;

    void arrive(stream user) {
        here_.emplace(this, std::move(user));
        here_->user.on_ready(bind<&h2_connection::on_user_ready>(this));
        here_->watchdog.start(h2_tick);
        readable_ = true;
        advance();
    }

    void on_user_ready(std::uint32_t events) {
        readable_ = readable_ || (events & (CULVERT_READABLE | CULVERT_BROKEN)) != 0;
        advance();
    }

    void advance() {
        for (int reads = 0; reads < h2_reads_per_turn && may_read(); ++reads) {
            read();
        }
        if (!moves_home()) {
            session_.start_requests(here_->context);
            produce();
        }
    }

    [[nodiscard]] bool may_read() const noexcept { return readable_ && !session_.is_backed_up(); }

    void read() {
        buffer input;
        const auto room = input.prepare(h2_read_size);
        const auto result = here_->user.read(room);
        readable_ = result > 0;
        if (result > 0) {
            session_.receive({room.data(), count_of(result)});
        } else if (result != CULVERT_AGAIN) {
            session_.abandon();
        }
    }

    /// A bare socket goes to the loop of its first request's proxy, before that request starts.
    bool moves_home() {
        if (!may_move_ || !session_.has_unstarted()) {
            return false;
        }
        may_move_ = false;
        const auto* request = session_.next_request();
        const auto wanted = request != nullptr ? target_of(*request) : std::nullopt;
        const auto proxy =
            wanted ? foresee_host(route_table, canonical_host(wanted->authority), {}, wanted->path)
                   : route();
        if (!proxy || proxy.is_home()) {
            return false;
        }
        auto user = std::move(here_->user);
        here_.reset();
        proxy.move_home(std::move(user), [this](stream moved) { arrive(std::move(moved)); });
        return true;
    }

    void produce() {
        has_more_ = blocked_ || session_.produce(output_);
        here_->end_of_turn.defer();
    }

    void end_turn() {
        status written = 1;
        while (!output_.empty() && (written = here_->user.write(output_.bytes())) > 0) {
            output_.consume(count_of(written));
            blocked_for_ = {};
        }
        if (written == CULVERT_FAILED) {
            output_.clear();
            session_.abandon();
        }
        blocked_ = !output_.empty();
        if (!blocked_ && session_.is_over()) {
            here_->user.finish();
            delete this;
        } else if (may_read() || (has_more_ && !blocked_)) {
            advance();
        }
    }

    void on_tick() {
        blocked_for_ += blocked_ ? h2_tick : std::chrono::seconds();
        if (blocked_for_ > idle_patience) {
            delete this;
            return;
        }
        here_->watchdog.start(h2_tick);
        session_.age(h2_tick);
        produce();
    }

    void on_shutdown() {
        session_.go_away();
        produce();
    }

    entrance way_in_;
    std::optional<residence>
        here_; ///< Empty between two loops. It outlives the session's requests.
    h2_session session_{bind<&h2_connection::produce>(this)};
    buffer output_;
    std::chrono::seconds blocked_for_{};
    bool may_move_;
    bool readable_ = false;
    bool blocked_ = false;  ///< The user has not taken all of `output_`.
    bool has_more_ = false; ///< The session may have frames that `output_` had no room for.
};

} // namespace

void serve_h2(stream user, entrance way_in, std::string_view read_ahead) {
    (new h2_connection(std::move(way_in)))->serve(std::move(user), read_ahead);
}

bool asks_for_h2c(const request_head& request) {
    return !request.upgrade().empty() && request.lists("Upgrade", "h2c") &&
           request.lists("Connection", "HTTP2-Settings") && request.body == framing::none &&
           request.method != "CONNECT" && offered_settings(request);
}

void serve_h2_upgraded(stream user, entrance way_in, std::string_view head,
                       std::string_view read_ahead) {
    auto* connection = new h2_connection(std::move(way_in));
    connection->upgrade(head);
    connection->serve(std::move(user), read_ahead);
}

} // namespace culvert::http
