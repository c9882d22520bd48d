#include "service.hpp"

#include "backend.hpp"

#include <culvert/http/reader.hpp>
#include <culvert/log.hpp>
#include <culvert/prefixed.hpp>

namespace culvert::http {
namespace {

/// A work connection that adds "Connection: close" to the final response written to it, whatever
/// the backend says. frps then uses it no more, and keeps that field from the user.
class single_use final : public stream_base<single_use> {
public:
    explicit single_use(stream work) noexcept : work_(std::move(work)) {
        work_.on_ready(bind<&single_use::on_work_ready>(this));
    }

    status write(std::string_view data) {
        while (!addition_.empty()) {
            const auto written = work_.write(addition_);
            if (written <= 0) {
                return written;
            }
            addition_.remove_prefix(count_of(written));
        }
        if (next_ == line::any) {
            return work_.write(data);
        }
        const auto written =
            work_.write(data.substr(0, std::min(data.find('\n'), data.size()) + 1));
        data = data.substr(0, count_of(written));
        line_.append(data.substr(0, status_end - line_.size()));
        if (data.ends_with('\n')) {
            end_line();
        }
        return written;
    }

    status read(std::span<char> into) noexcept { return work_.read(into); }
    void shutdown() noexcept { work_.shutdown(); }

    void close(culvert_ending ending) noexcept {
        if (ending == CULVERT_FINISH) {
            work_.finish();
        }
        delete this;
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return work_.fact(which, into);
    }

private:
    enum class line : std::uint8_t { status, interim_field, any };

    static constexpr auto status_end = std::string_view("HTTP/1.1 200").size();

    void on_work_ready(std::uint32_t events) noexcept { notify(events); }

    void end_line() {
        if (next_ == line::interim_field) {
            next_ = line_ == "\r\n" || line_ == "\n" ? line::status : line::interim_field;
        } else if (line_.ends_with(" 101")) {
            next_ = line::any;
        } else if (line_.find(" 1") != std::string::npos) {
            next_ = line::interim_field;
        } else {
            next_ = line::any;
            addition_ = "Connection: close\r\n";
        }
        line_.clear();
    }

    stream work_;
    line next_ = line::status;
    std::string line_; ///< The beginning of the line that is being written.
    std::string_view addition_;
};

/// Waits for a work connection's request. If the user for whom frps asked has left meanwhile, it is
/// another's, whose address frps has put at the end of X-Forwarded-For.
class first_request : loose_object {
public:
    first_request(service host, stream work, const endpoints& user, bool is_named)
        : host_(host), hold_(host.hold()), work_(std::move(work)), user_(user),
          is_named_(is_named) {
        work_.on_ready(bind<&first_request::on_ready>(this));
        limit_.start(idle_patience);
    }

    void on_ready(std::uint32_t /*events*/) {
        std::string_view bytes;
        const auto result = in_.peek_head(work_, bytes);
        if (result == CULVERT_AGAIN) {
            return;
        }
        request_head request;
        const bool is_parsed = result > 0 && parse_request(bytes, request) == 0;
        if (is_parsed && request.method == "CONNECT") {
            forward(std::move(work_)); // It has a connection of its own, and headers as sent.
        } else if (result > 0 || in_.why_failed() == fault::too_large) {
            if (is_parsed && is_named_) {
                take_address(request.find("X-Forwarded-For"));
            }
            forward(stream(new single_use(std::move(work_))));
        }
        leave();
    }

private:
    ~first_request() = default;

    void take_address(std::string_view chain) {
        const auto last = chain.substr(chain.find_last_of(", ") + 1);
        user_.source = parse_ip(std::string(last), user_.source.port).value_or(user_.source);
    }

    void forward(stream work) {
        host_.forward(with_prefix(std::string(in_.read_ahead()), std::move(work)), user_);
    }

    void leave() { delete this; }

    service host_;
    handle hold_;
    stream work_;
    endpoints user_;
    bool is_named_;
    reader in_;
    timer limit_{bind<&first_request::leave>(this)};
};

} // namespace

http_service::http_service(service host, value proxy)
    : host_(host), sends_proxy_header_(sends_proxy_header(proxy)) {
    const header_rules rules(proxy);
    for (const auto& name : rules.left_out) {
        write_log(CULVERT_WARN,
                  "[" + proxy["name"].text() + "] no rule can set the header " + name);
    }
    server_names_user_ = std::ranges::none_of(rules.on_request, [](const auto& rule) {
        return same_token(rule.first, "X-Forwarded-For");
    });
}

void http_service::serve(stream work, const endpoints& user) const {
    if (sends_proxy_header_ && !host_.peer_has(shared_backends)) {
        (new first_request(host_, std::move(work), user, server_names_user_))->on_ready(0);
    } else {
        host_.forward(std::move(work), user);
    }
}

} // namespace culvert::http
