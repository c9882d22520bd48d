// HTTP/1 for the admin API: requests are read from a stream, and responses become bytes.
#pragma once

#include "io/task.hpp"

#include <culvert/stream.hpp>

#include <nlohmann/json_fwd.hpp>

namespace culvert::admin {

struct request {
    using fields = std::map<std::string, std::string, std::less<>>;

    std::string method;
    std::string path;
    fields query;   ///< Not percent-decoded. A name without a value reads as "true".
    fields headers; ///< By name in lower case. The values of a repeated one are joined by commas.
    std::string body;
    bool keep_alive = false;

    /// Empty if absent.
    [[nodiscard]] std::string_view header(std::string_view name) const;
    [[nodiscard]] std::string_view parameter(std::string_view name) const;
};

struct response {
    unsigned status = 200;
    std::string body;
    std::vector<std::pair<std::string, std::string>> headers;

    [[nodiscard]] static response text(unsigned status, std::string body);
    [[nodiscard]] static response json(unsigned status, const nlohmann::json& body);

    /// In frp's shape.
    [[nodiscard]] static response error(unsigned status, std::string_view message);

    /// What precedes the body on the wire.
    [[nodiscard]] std::string head(bool keep_alive) const;
};

/// The peer's fault, and worth an answer.
class bad_request : public failure {
public:
    bad_request(unsigned code, const std::string& message) : failure(message), status(code) {}

    unsigned status;
};

/// Reads one request after another, each in two steps, so that the head can be judged before any
/// memory goes to the body. Both throw `bad_request`, or `failure` if the stream ends.
class request_reader : pinned {
public:
    explicit request_reader(stream& from);
    ~request_reader();

    io::task<request> read_head();
    io::task<std::string> read_body();

    /// If so, the connection cannot carry another request.
    [[nodiscard]] bool has_unread_body() const;

private:
    struct parser;

    io::task<> advance();
    io::task<> read_more();

    stream* from_;
    std::string input_;
    std::unique_ptr<parser> parser_;
};

} // namespace culvert::admin
