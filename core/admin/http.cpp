#include "admin/http.hpp"

#include "admin/config_file.hpp"
#include "io/await.hpp"
#include "plugin/letter_case.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace culvert::admin {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t head_limit = 16 << 10;
constexpr std::size_t read_size = 16 << 10;

std::string_view value_in(const request::fields& all, std::string_view name) {
    const auto found = all.find(name);
    return found != all.end() ? found->second : std::string_view();
}

/// Takes the text before the first `separator` off `rest`, and the separator with it.
std::string_view take_until(char separator, std::string_view& rest) {
    const auto taken = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
}

request request_from(const http::request<http::string_body>& parsed) {
    std::string_view target = parsed.target();
    request made{.method = parsed.method_string(),
                 .path = std::string(take_until('?', target)),
                 .keep_alive = parsed.keep_alive()};
    while (!target.empty()) {
        auto pair = take_until('&', target);
        const bool has_value = pair.find('=') != std::string_view::npos;
        const auto name = take_until('=', pair);
        made.query.emplace(name, has_value ? pair : "true");
    }
    for (const auto& field : parsed) {
        auto& joined = made.headers[plugin::lower_case(std::string(field.name_string()))];
        joined.append(joined.empty() ? "" : ", ").append(field.value());
    }
    return made;
}

bad_request body_too_large() {
    return {413, fmt::format("the body is larger than {} MiB", config_size_limit >> 20U)};
}

} // namespace

std::string_view request::header(std::string_view name) const {
    return value_in(headers, name);
}

std::string_view request::parameter(std::string_view name) const {
    return value_in(query, name);
}

response response::text(unsigned status, std::string body) {
    return {status, std::move(body), {{"Content-Type", "text/plain; charset=utf-8"}}};
}

response response::json(unsigned status, const nlohmann::json& body) {
    // Names and reasons may come from a peer: in ASCII, their bytes cannot steer a terminal.
    return {status,
            body.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n',
            {{"Content-Type", "application/json"}}};
}

response response::error(unsigned status, std::string_view message) {
    return json(status, {{"Code", status}, {"Msg", message}});
}

std::string response::head(bool keep_alive) const {
    const std::string_view reason = http::obsolete_reason(http::int_to_status(status));
    auto written = fmt::format("HTTP/1.1 {} {}\r\n"
                               "Content-Length: {}\r\n"
                               "Connection: {}\r\n"
                               "Cache-Control: no-store\r\n"
                               "X-Content-Type-Options: nosniff\r\n",
                               status, reason, body.size(), keep_alive ? "keep-alive" : "close");
    for (const auto& [name, content] : headers) {
        written += fmt::format("{}: {}\r\n", name, content);
    }
    return written + "\r\n";
}

struct request_reader::parser : http::request_parser<http::string_body> {};

request_reader::request_reader(stream& from) : from_(&from) {}

request_reader::~request_reader() = default;

io::task<request> request_reader::read_head() {
    parser_ = std::make_unique<parser>();
    parser_->header_limit(head_limit);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max()); // Auth has the first word.
    while (!parser_->is_header_done()) {
        co_await advance();
    }
    co_return request_from(parser_->get());
}

io::task<std::string> request_reader::read_body() {
    if (parser_->content_length().value_or(0) > config_size_limit) {
        throw body_too_large();
    }
    parser_->body_limit(config_size_limit);
    const auto& head = parser_->get();
    if (has_unread_body() && head.version() > 10 &&
        boost::beast::iequals(head[http::field::expect], "100-continue")) {
        co_await io::write_all(*from_, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    while (has_unread_body()) {
        co_await advance();
    }
    co_return std::move(parser_->get().body());
}

bool request_reader::has_unread_body() const {
    return !parser_->is_done();
}

io::task<> request_reader::advance() {
    boost::beast::error_code outcome = http::error::need_more;
    if (!input_.empty()) {
        outcome = {};
        input_.erase(0, parser_->put(boost::asio::buffer(input_), outcome));
    }
    const bool wants_more = outcome == http::error::need_more;
    // The parser sets no limit to the head of a chunk, or to a trailer.
    if (outcome == http::error::header_limit || (wants_more && input_.size() > head_limit)) {
        throw bad_request(431, "the request's head is too large");
    }
    if (outcome == http::error::body_limit) {
        throw body_too_large();
    }
    if (wants_more) {
        co_await read_more();
    } else if (outcome) {
        throw bad_request(400, "malformed request: " + outcome.message());
    }
}

/// Waits for one byte and takes what came with it, so that an idle connection holds no buffer.
io::task<> request_reader::read_more() {
    std::array<char, 1> first{};
    co_await io::read_exactly(*from_, first);
    input_ += first.front();
    const auto held = input_.size();
    input_.resize(held + read_size);
    input_.resize(held + count_of(from_->read(std::span(input_).subspan(held))));
}

} // namespace culvert::admin
