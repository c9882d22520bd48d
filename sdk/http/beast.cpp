// Heads, parsed by Boost.Beast, with stricter rules about framing than its own.

#include "lists.hpp"

#include <culvert/http/head.hpp>
#include <culvert/http/pages.hpp>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace culvert::http {
namespace {

namespace beast = boost::beast;

constexpr std::size_t usual_fields = 24;

/// Each name in Connection is sought among the fields, which must not take long.
constexpr std::ptrdiff_t most_connection_options = 32;

template <class Head>
class head_parser final : beast::http::basic_parser<std::is_same_v<Head, request_head>> {
public:
    head_parser(std::string_view bytes, Head& into) : bytes_(bytes), head_(&into) {}

    /// Returns 0, or the status that would refuse a request.
    unsigned run() {
        head_->fields.clear();
        head_->fields.reserve(usual_fields);
        this->header_limit(2 * largest_head);
        this->body_limit(boost::none);
        beast::error_code error;
        const auto used = this->put(boost::asio::const_buffer(bytes_.data(), bytes_.size()), error);
        if (error || used != bytes_.size()) {
            return 400;
        }
        const auto length = this->content_length();
        if (codings_ > 0 && (length || head_->is_http_1_0 || !this->chunked())) {
            return 400;
        }
        head_->keep_alive = this->keep_alive();
        head_->length = length.value_or(0);
        head_->body = length ? framing::sized : framing::none;
        if (codings_ > 0) {
            head_->body = framing::chunked;
        }
        return refusal_;
    }

private:
    using text = beast::string_view;
    using outcome = beast::error_code&;

    void on_request_impl(beast::http::verb, text method, text target, int version,
                         outcome) override {
        if constexpr (std::is_same_v<Head, request_head>) {
            head_->method = method;
            head_->target = target;
            head_->is_http_1_0 = version == 10;
        }
    }

    void on_response_impl(int status, text reason, int version, outcome) override {
        if constexpr (std::is_same_v<Head, response_head>) {
            head_->status = static_cast<unsigned>(status);
            head_->reason = reason;
            head_->is_http_1_0 = version == 10;
        }
    }

    void on_field_impl(beast::http::field kind, text name, text whole, outcome) override {
        std::string_view value = whole;
        if (is_folded(name, value)) {
            refusal_ = 400;
            return;
        }
        if (kind == beast::http::field::content_length) {
            // Beast has seen to it that all are the same number. Pass on just one.
            if (std::exchange(has_length_, true)) {
                return;
            }
            value = take_item(value);
        } else if (kind == beast::http::field::transfer_encoding) {
            refusal_ = ++codings_ == 1 && same_token(value, "chunked") ? refusal_ : 400;
        } else if (kind == beast::http::field::connection) {
            options_ += 1 + std::ranges::count(value, ',');
        }
        if (head_->fields.size() == most_fields || options_ > most_connection_options) {
            refusal_ = 431;
            return;
        }
        head_->fields.push_back({name, value});
    }

    /// Beast joins a folded value in a buffer of its own, or skips a first line that is blank.
    [[nodiscard]] bool is_folded(std::string_view name, std::string_view value) const noexcept {
        const std::less<> before;
        return before(value.data(), bytes_.data()) ||
               before(bytes_.data() + bytes_.size(), value.data()) ||
               std::find(name.data() + name.size(), value.data(), '\n') != value.data();
    }

    // Bodies never come here.
    void on_header_impl(outcome) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>&, outcome) override {}
    std::size_t on_body_impl(text, outcome) override { return 0; }
    void on_chunk_header_impl(std::uint64_t, text, outcome) override {}
    std::size_t on_chunk_body_impl(std::uint64_t, text, outcome) override { return 0; }
    void on_finish_impl(outcome) override {}

    std::string_view bytes_;
    Head* head_;
    unsigned refusal_ = 0;
    unsigned codings_ = 0;
    std::ptrdiff_t options_ = 0;
    bool has_length_ = false;
};

/// Small servers end lines with a bare line feed, fold them, or give no reason after the status.
/// That is harmless in a head that is written anew before anyone else reads it.
std::string mend(std::string_view bytes) {
    constexpr auto bare_status_line = std::string_view("HTTP/1.1 200").size();
    std::string mended;
    while (!bytes.empty()) {
        auto line = take_until('\n', bytes);
        line.remove_suffix(line.ends_with('\r') ? 1 : 0);
        if (!mended.empty() && (line.starts_with(' ') || line.starts_with('\t'))) {
            mended.resize(mended.size() - 2);
        }
        const bool lacks_reason = mended.empty() && line.size() == bare_status_line;
        mended.append(line).append(lacks_reason ? " \r\n" : "\r\n");
    }
    return mended;
}

} // namespace

unsigned parse_request(std::string_view bytes, request_head& into) {
    if (const auto refusal = head_parser(bytes, into).run(); refusal != 0) {
        return refusal;
    }
    if (into.body == framing::sized && into.length == 0) {
        into.body = framing::none;
    }
    const bool is_connect = into.method == "CONNECT";
    const auto hosts = into.count("Host");
    const bool needs_host = !into.is_http_1_0 && !is_connect;
    return hosts > 1 || (hosts == 0 && needs_host) || (is_connect && into.body != framing::none)
               ? 400
               : 0;
}

bool parse_response(std::string_view bytes, std::string_view method, response_head& into) {
    if (head_parser(bytes, into).run() != 0) {
        into.mended = std::make_shared<const std::string>(mend(bytes));
        if (head_parser(*into.mended, into).run() != 0) {
            return false;
        }
    }
    const bool is_tunnel = into.status == 101 || (method == "CONNECT" && into.status / 100 == 2);
    const bool has_no_body =
        into.status < 200 || into.status == 204 || into.status == 304 || method == "HEAD";
    if (has_no_body && !is_tunnel) {
        into.body = framing::none;
        into.keep_alive = into.is_http_1_0 ? into.lists("Connection", "keep-alive")
                                           : !into.lists("Connection", "close");
    } else if (is_tunnel || into.body == framing::none) {
        into.body = framing::until_end;
    }
    into.keep_alive = into.keep_alive && into.body != framing::until_end;
    return into.status >= 100;
}

std::string_view reason_phrase(unsigned status) {
    return beast::http::obsolete_reason(beast::http::int_to_status(status));
}

} // namespace culvert::http
