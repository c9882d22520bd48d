#include "h2_request.hpp"

#include <array>
#include <charconv>

namespace culvert::http {
namespace {

constexpr std::size_t largest_h2_trailers = 16 << 10;

/// A body that the response has made useless is dropped for a while before its stream is reset:
/// curl loses a response that comes together with a reset. Whoever sends more than a stream's
/// first window has read the response.
constexpr std::size_t most_dropped = 1 << 20;
constexpr std::chrono::seconds dropping_patience{5};

/// Not the largest, which would overflow if the user has yet to apply our settings.
constexpr std::int32_t ample_window = 1 << 30;

/// A block of fields for nghttp2, which copies them and puts their names in lower case.
class field_block {
public:
    explicit field_block(std::size_t count) { fields_.reserve(count + 1); }

    void add_status(unsigned code) {
        std::to_chars(code_.begin(), code_.end(), code);
        add({":status", {code_.data(), code_.size()}});
    }

    void add(const field& one) {
        fields_.push_back(
            {bytes(one.name), bytes(one.value), one.name.size(), one.value.size(), 0});
    }

    [[nodiscard]] const nghttp2_nv* data() const noexcept { return fields_.data(); }
    [[nodiscard]] std::size_t size() const noexcept { return fields_.size(); }

private:
    static std::uint8_t* bytes(std::string_view text) noexcept {
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    }

    std::array<char, 3> code_{};
    std::vector<nghttp2_nv> fields_;
};

} // namespace

h2_request::h2_request(nghttp2_session* session, std::int32_t id, callback<std::int32_t> on_ready)
    : session_(session), id_(id), on_ready_(on_ready), head_(std::in_place) {}

h2_request::~h2_request() {
    nghttp2_session_consume_connection(session_, backlog_.size());
}

void h2_request::add_field(std::string_view name, std::string_view value) {
    head_->add(name, value);
}

void h2_request::end_head(bool has_more) {
    refusal_ = head_->finish(has_more);
    asks_for_tunnel_ = head_->asks_for_tunnel();
    owes_end_ = asks_for_tunnel_ || head_->request().body != framing::none;
    stalled_for_ = {};
    stage_ = stage::waiting;
}

void h2_request::add_body(std::string_view bytes) {
    if (drops_body()) {
        drop(bytes.size());
        return;
    }
    stalled_for_ = {};
    if (backlog_.empty() && exchange_) {
        bytes.remove_prefix(pass_on(bytes));
    }
    backlog_.append(bytes);
}

void h2_request::add_trailer(std::string_view name, std::string_view value) {
    trailers_size_ += name.size() + value.size() + h2_field_overhead;
    if (trailers_size_ <= largest_h2_trailers) {
        trailers_.emplace_back(name, value);
    } else if (stage_ != stage::cut) {
        cut(NGHTTP2_ENHANCE_YOUR_CALM);
    }
}

void h2_request::end_request() {
    request_ended_ = true;
    if (exchange_) {
        advance();
    }
}

const request_head* h2_request::head() noexcept {
    return refusal_ == 0 ? &head_->request() : nullptr;
}

void h2_request::start(user_context& user) {
    if (stage_ != stage::waiting) {
        return;
    }
    if (refusal_ != 0) {
        refuse(refusal_);
    } else {
        exchange_.emplace(user, bind<&h2_request::on_exchange_ready>(this));
        exchange_->start(std::move(head_->request()));
        advance();
    }
    head_.reset();
}

void h2_request::advance() {
    upload();
    if (stage_ == stage::waiting) {
        take_heads();
        if (asks_for_tunnel_) {
            upload(); // Its bytes have had to wait for the response.
        }
    } else if (std::exchange(deferred_, false)) {
        nghttp2_session_resume_data(session_, id_);
    }
}

std::size_t h2_request::pass_on(std::string_view bytes) {
    std::size_t taken = 0;
    for (status written = 1; taken < bytes.size() && written > 0; taken += count_of(written)) {
        written = exchange_->write(bytes.substr(taken));
    }
    nghttp2_session_consume(session_, id_, taken);
    return taken;
}

void h2_request::upload() {
    if (!exchange_) {
        return;
    }
    while (!backlog_.empty()) {
        const auto offered = backlog_.front().size();
        const auto taken = pass_on(backlog_.front());
        backlog_.consume(taken);
        if (taken < offered) {
            return;
        }
    }
    if (request_ended_ && std::exchange(owes_end_, false)) {
        std::vector<field> fields;
        fields.reserve(trailers_.size());
        for (const auto& [name, value] : trailers_) {
            fields.push_back({name, value});
        }
        exchange_->end_request(fields);
    }
}

void h2_request::take_heads() {
    while (stage_ == stage::waiting) {
        const auto* response = exchange_->peek_response();
        if (response == nullptr) {
            return;
        }
        // Any 2xx would tell the user that the WebSocket is open.
        if (asks_for_tunnel_ && response->status / 100 == 2 && !exchange_->is_tunnel()) {
            refuse(502);
            return;
        }
        respond(*response);
        exchange_->consume_response();
    }
}

void h2_request::respond(const response_head& response) {
    field_block block(response.fields.size());
    block.add_status(response.status == 101 ? 200 : response.status);
    for (const auto& each : response.fields) {
        if (response.status != 101 ||
            !(is_hop_by_hop(each.name) || same_token(each.name, "Sec-WebSocket-Accept"))) {
            block.add(each);
        }
    }
    if (response.is_interim()) {
        nghttp2_submit_headers(session_, 0, id_, nullptr, block.data(), block.size(), nullptr);
        return;
    }
    const nghttp2_data_provider body{
        .source = {.ptr = this},
        .read_callback = [](nghttp2_session*, std::int32_t, std::uint8_t* room, std::size_t size,
                            std::uint32_t* flags, nghttp2_data_source* source, void*) noexcept {
            return static_cast<h2_request*>(source->ptr)
                ->read_body({reinterpret_cast<char*>(room), size}, *flags);
        }};
    stage_ = stage::responding;
    wants_body_ = response.status < 300;
    if (!wants_body_ && !request_ended_) {
        // curl may send the rest before it answers a challenge, and reads no credit meanwhile.
        // The connection's window still bounds what is held.
        nghttp2_session_set_local_window_size(session_, 0, id_, ample_window);
    }
    stalled_for_ = {};
    nghttp2_submit_response(session_, id_, block.data(), block.size(),
                            response.body == framing::none ? nullptr : &body);
}

void h2_request::refuse(unsigned status_code) {
    exchange_.reset();
    stage_ = stage::responding;
    wants_body_ = false;
    field_block block(0);
    block.add_status(status_code);
    nghttp2_submit_response(session_, id_, block.data(), block.size(), nullptr);
}

ssize_t h2_request::read_body(std::span<char> room, std::uint32_t& flags) {
    std::size_t filled = 0;
    std::string_view lent;
    // It looks ahead also when the frame is full, so that the end needs no frame of its own.
    auto result = exchange_ ? exchange_->peek(lent) : CULVERT_AGAIN;
    for (; result > 0 && filled < room.size(); result = exchange_->peek(lent)) {
        const auto count = lent.copy(&room[filled], room.size() - filled);
        exchange_->consume(count);
        filled += count;
    }
    stalled_for_ = {};
    if (result == CULVERT_END) {
        flags |= NGHTTP2_DATA_FLAG_EOF;
        flags |= submit_trailers() ? NGHTTP2_DATA_FLAG_NO_END_STREAM : NGHTTP2_DATA_FLAG_NONE;
    } else if (filled == 0 && result == CULVERT_FAILED) {
        stage_ = stage::cut;
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE; // It resets the stream: INTERNAL_ERROR.
    } else if (filled == 0) {
        deferred_ = true;
        return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(filled);
}

bool h2_request::submit_trailers() {
    const auto trailers = exchange_->trailers();
    if (trailers.empty()) {
        return false;
    }
    field_block block(trailers.size());
    for (const auto& each : trailers) {
        if (!is_hop_by_hop(each.name) && !same_token(each.name, "Content-Length")) {
            block.add(each);
        }
    }
    return block.size() > 0 &&
           nghttp2_submit_trailer(session_, id_, block.data(), block.size()) == 0;
}

void h2_request::end_response() {
    if (stage_ == stage::cut) {
        return;
    }
    stage_ = stage::answered;
    if (drops_body()) {
        exchange_.reset();
        drop(std::exchange(backlog_, {}).size());
    }
}

bool h2_request::drops_body() const noexcept {
    return stage_ == stage::answered && !request_ended_ && !wants_body_;
}

void h2_request::drop(std::size_t count) {
    nghttp2_session_consume(session_, id_, count);
    dropped_ += count;
    if (dropped_ > most_dropped) {
        cut(NGHTTP2_NO_ERROR); // This asks the user to stop sending, and to keep the response.
    }
}

void h2_request::cut(std::uint32_t error) {
    stage_ = stage::cut;
    exchange_.reset();
    nghttp2_submit_rst_stream(session_, 0, id_, error);
}

bool h2_request::waits_for_user() const noexcept {
    if (stage_ == stage::cut || (asks_for_tunnel_ && wants_body_)) {
        return false;
    }
    return stage_ == stage::responding ? !deferred_ : !request_ended_ && backlog_.empty();
}

void h2_request::age(std::chrono::seconds passed) {
    stalled_for_ = waits_for_user() || lingers() ? stalled_for_ + passed : std::chrono::seconds();
    if (drops_body() && stalled_for_ > dropping_patience) {
        cut(NGHTTP2_NO_ERROR);
    } else if (stalled_for_ > idle_patience) {
        cut(NGHTTP2_CANCEL);
    }
}

bool h2_request::was_cancelled() const noexcept {
    return stage_ != stage::answered && stage_ != stage::cut;
}

bool h2_request::lingers() const noexcept {
    return stage_ == stage::answered && request_ended_ && wants_body_ && exchange_ &&
           (owes_end_ || !exchange_->has_sent_all());
}

} // namespace culvert::http
