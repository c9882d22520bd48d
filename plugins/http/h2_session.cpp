#include "h2_session.hpp"

#include <array>

namespace culvert::http {
namespace {

constexpr std::uint32_t most_streams = 128;

/// What a user may send ahead of the backends. Credit goes back once half of a window is used, so
/// the connection's leaves room for seven stalled uploads beside the others.
constexpr std::uint32_t stream_window = 512 << 10;
constexpr std::int32_t connection_window = 8 << 20;

/// A stream that is reset no longer counts toward `most_streams`, but has cost a backend its work.
constexpr std::int64_t most_resets = 500;
constexpr std::int64_t resets_per_second = 30;

/// Far beyond a backend's head and a proxy's rules together: nghttp2 drops a larger one unsaid.
constexpr std::size_t largest_sent_head = 64 << 20;

constexpr std::size_t most_queued_frames = 2000;

/// Browsers ask for one response after the other. A download would then wait for all of an earlier
/// one, until its backend gives up on it.
constexpr nghttp2_extpri in_turns{.urgency = NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};

/// What is written at once, and the most that one frame adds to it.
constexpr std::size_t h2_batch_size = 128 << 10;
constexpr std::size_t largest_frame = (16 << 10) + 9;

std::string_view text_at(const std::uint8_t* data, std::size_t size) noexcept {
    return {reinterpret_cast<const char*>(data), size};
}

const std::uint8_t* octets(std::string_view text) noexcept {
    return reinterpret_cast<const std::uint8_t*>(text.data());
}

bool ends_stream(const nghttp2_frame& frame) noexcept {
    return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
           (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

bool opens_stream(const nghttp2_frame& frame) noexcept {
    return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

} // namespace

struct h2_session::callbacks {
    static h2_session& self(void* context) noexcept { return *static_cast<h2_session*>(context); }

    static int begin_fields(nghttp2_session*, const nghttp2_frame* frame, void* context) noexcept {
        if (!opens_stream(*frame)) {
            return 0;
        }
        // nghttp2 keeps this limit too, but does not know of the requests that linger.
        if (self(context).requests_.size() >= most_streams) {
            nghttp2_submit_rst_stream(self(context).library(), 0, frame->hd.stream_id,
                                      NGHTTP2_REFUSED_STREAM);
        } else {
            self(context).open(frame->hd.stream_id);
        }
        return 0;
    }

    static int got_field(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                         std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                         std::uint8_t /*flags*/, void* context) noexcept {
        if (auto* request = self(context).find(frame->hd.stream_id)) {
            const auto add =
                opens_stream(*frame) ? &h2_request::add_field : &h2_request::add_trailer;
            (request->*add)(text_at(name, name_size), text_at(value, value_size));
        }
        return 0;
    }

    static int got_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                        const std::uint8_t* data, std::size_t size, void* context) noexcept {
        if (auto* request = self(context).find(id)) {
            request->add_body(text_at(data, size));
        } else {
            nghttp2_session_consume_connection(session, size);
        }
        return 0;
    }

    static int got_frame(nghttp2_session*, const nghttp2_frame* frame, void* context) noexcept {
        self(context).on_frame(*frame);
        return 0;
    }

    static int sent_frame(nghttp2_session*, const nghttp2_frame* frame, void* context) noexcept {
        auto* request = ends_stream(*frame) ? self(context).find(frame->hd.stream_id) : nullptr;
        if (request != nullptr) {
            request->end_response();
        }
        return 0;
    }

    static int closed(nghttp2_session*, std::int32_t id, std::uint32_t, void* context) noexcept {
        self(context).on_closed(id);
        return 0;
    }

    static nghttp2_session* new_session(h2_session* context) {
        nghttp2_session_callbacks* table = nullptr;
        nghttp2_option* options = nullptr;
        nghttp2_session* made = nullptr;
        if (nghttp2_session_callbacks_new(&table) == 0 && nghttp2_option_new(&options) == 0) {
            nghttp2_session_callbacks_set_on_begin_headers_callback(table, begin_fields);
            nghttp2_session_callbacks_set_on_header_callback(table, got_field);
            nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, got_data);
            nghttp2_session_callbacks_set_on_frame_recv_callback(table, got_frame);
            nghttp2_session_callbacks_set_on_frame_send_callback(table, sent_frame);
            nghttp2_session_callbacks_set_on_stream_close_callback(table, closed);
            nghttp2_option_set_no_auto_window_update(options, 1);
            nghttp2_option_set_no_closed_streams(options, 1);
            nghttp2_option_set_max_send_header_block_length(options, largest_sent_head);
            nghttp2_session_server_new2(&made, table, context, options);
        }
        nghttp2_option_del(options);
        nghttp2_session_callbacks_del(table);
        return made != nullptr ? made : throw std::bad_alloc();
    }
};

h2_session::h2_session(callback<> on_output)
    : library_(callbacks::new_session(this)), on_output_(on_output) {
    static constexpr auto ours = std::to_array<nghttp2_settings_entry>({
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, largest_head},
        {NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    });
    nghttp2_submit_settings(library(), 0, ours.data(), ours.size());
    nghttp2_session_set_local_window_size(library(), 0, 0, connection_window);
}

h2_session::~h2_session() = default;

void h2_session::upgrade(const request_head& request, std::string_view client_settings) {
    if (nghttp2_session_upgrade2(library(), octets(client_settings), client_settings.size(),
                                 request.method == "HEAD" ? 1 : 0, nullptr) != 0) {
        terminate(NGHTTP2_PROTOCOL_ERROR);
        return;
    }
    has_preface_ = false; // Those settings came as a frame.
    auto& first = open(1);
    first.add_field(":method", request.method);
    first.add_field(":path", request.target);
    first.add_field(":authority", request.find("Host"));
    for (const auto& [name, value] : request.fields) {
        if (!same_token(name, "Host") && !same_token(name, "Upgrade") &&
            !same_token(name, "Content-Length")) {
            first.add_field(name, value);
        }
    }
    first.end_head(false);
    first.end_request();
    unstarted_.push_back(1);
}

void h2_session::receive(std::string_view bytes) {
    if (terminated_ || abandoned_) {
        return;
    }
    if (nghttp2_session_mem_recv(library(), octets(bytes), bytes.size()) < 0) {
        abandon(); // A bad preface, or a flood of frames that need answers.
    } else if (recent_resets_ > most_resets) {
        terminate(NGHTTP2_ENHANCE_YOUR_CALM);
    }
}

const request_head* h2_session::next_request() {
    auto* request = unstarted_.empty() ? nullptr : find(unstarted_.front());
    return request != nullptr ? request->head() : nullptr;
}

void h2_session::start_requests(user_context& user) {
    if (!has_unstarted()) {
        return;
    }
    for (const auto id : unstarted_) {
        if (auto* request = find(id)) {
            request->start(user);
        }
    }
    unstarted_.clear();
}

bool h2_session::produce(buffer& output) {
    while (!abandoned_) {
        if (output.size() + largest_frame > h2_batch_size) {
            return true;
        }
        const std::uint8_t* frame = nullptr;
        const auto size = nghttp2_session_mem_send(library(), &frame);
        if (size <= 0) {
            if (size < 0 || nghttp2_session_want_read(library()) == 0) {
                abandon();
            }
            break;
        }
        if (output.size() + count_of(size) > largest_frame) {
            std::ignore = output.prepare(h2_batch_size - output.size()); // It grows only once.
        }
        output.append(text_at(frame, count_of(size)));
    }
    return false;
}

void h2_session::age(std::chrono::seconds passed) {
    recent_resets_ -= std::min(recent_resets_, passed.count() * resets_per_second);
    bool in_head = !has_preface_;
    for (auto& [id, request] : requests_) {
        in_head = in_head || request.awaits_head();
        request.age(passed);
    }
    std::erase_if(requests_,
                  [this](const auto& each) { return is_spent(each.first, each.second); });
    // No other frame may come in the middle of a head, so the whole connection waits for it.
    idle_for_ = in_head || requests_.empty() ? idle_for_ + passed : std::chrono::seconds();
    if (idle_for_ > (in_head ? head_patience : idle_patience)) {
        terminate(NGHTTP2_NO_ERROR);
    }
}

void h2_session::go_away() {
    nghttp2_submit_goaway(library(), 0, nghttp2_session_get_last_proc_stream_id(library()),
                          NGHTTP2_NO_ERROR, nullptr, 0);
}

void h2_session::abandon() {
    abandoned_ = true;
    std::erase_if(requests_, [](const auto& each) { return !each.second.lingers(); });
}

bool h2_session::is_backed_up() const noexcept {
    return nghttp2_session_get_outbound_queue_size(library()) > most_queued_frames;
}

h2_request* h2_session::find(std::int32_t id) noexcept {
    const auto found = requests_.find(id);
    return found != requests_.end() ? &found->second : nullptr;
}

h2_request& h2_session::open(std::int32_t id) {
    idle_for_ = {};
    nghttp2_session_change_extpri_stream_priority(library(), id, &in_turns,
                                                  /*ignore_client_signal=*/1);
    return requests_.try_emplace(id, library(), id, bind<&h2_session::on_request_ready>(this))
        .first->second;
}

void h2_session::on_frame(const nghttp2_frame& frame) {
    has_preface_ = true; // nghttp2 has seen to it that this comes first.
    auto* request = find(frame.hd.stream_id);
    if (request == nullptr) {
        return;
    }
    if (opens_stream(frame)) {
        request->end_head(!ends_stream(frame));
        unstarted_.push_back(frame.hd.stream_id);
        idle_for_ = {};
    }
    if (ends_stream(frame)) {
        request->end_request();
    }
}

void h2_session::on_closed(std::int32_t id) {
    const auto* request = find(id);
    if (request == nullptr || request->lingers()) {
        return;
    }
    recent_resets_ += request->was_cancelled() ? 1 : 0;
    requests_.erase(id);
}

void h2_session::on_request_ready(std::int32_t id) {
    auto& request = *find(id);
    request.advance();
    if (is_spent(id, request)) {
        requests_.erase(id);
    }
    on_output_();
}

bool h2_session::is_spent(std::int32_t id, const h2_request& request) const noexcept {
    return (abandoned_ || nghttp2_session_find_stream(library(), id) == nullptr) &&
           !request.lingers();
}

/// Sends GOAWAY, after which nghttp2 wants no more.
void h2_session::terminate(std::uint32_t error) {
    terminated_ = true;
    unstarted_.clear();
    nghttp2_session_terminate_session(library(), error);
}

} // namespace culvert::http
