#include "service.hpp"

#include "backend.hpp"
#include "frps_work.hpp"

#include <culvert/http/reader.hpp>
#include <culvert/log.hpp>
#include <culvert/prefixed.hpp>

namespace culvert::http {
namespace {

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
        // CONNECT gets a connection of its own, and its headers are the user's.
        if (is_parsed && is_named_ && request.method != "CONNECT") {
            take_address(request.find("X-Forwarded-For"));
        }
        if (result > 0 || in_.why_failed() == fault::too_large) {
            auto whole = with_prefix(std::string(in_.read_ahead()), std::move(work_));
            host_.forward(stream(new frps_work(std::move(whole))), user_);
        }
        leave();
    }

private:
    ~first_request() = default;

    void take_address(std::string_view chain) {
        const auto last = chain.substr(chain.find_last_of(", ") + 1);
        user_.source = parse_ip(std::string(last), user_.source.port).value_or(user_.source);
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
    if (redirects_to_https(proxy)) {
        refusal_ =
            "[" + proxy["name"].text() + "] refused a user: the server cannot do redirectToHTTPS";
    }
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
    if (!refusal_.empty() && !host_.peer_has("https-redirects")) {
        write_log(CULVERT_ERROR, refusal_); // frps passes on what came in the clear.
    } else if (host_.peer_has(shared_backends)) {
        host_.forward(std::move(work), user);
    } else if (sends_proxy_header_) {
        (new first_request(host_, std::move(work), user, server_names_user_))->on_ready(0);
    } else {
        host_.forward(stream(new frps_work(std::move(work), host_)), user);
    }
}

} // namespace culvert::http
