#include "connect_request.hpp"

#include <culvert/http/pages.hpp>
#include <culvert/http/reader.hpp>
#include <culvert/http/target.hpp>
#include <culvert/log.hpp>
#include <culvert/prefixed.hpp>
#include <culvert/vhost.hpp>

namespace culvert::tcpmux {
namespace {

/// For the request to arrive, and a refusal to leave.
constexpr std::chrono::seconds patience(30);

/// Deletes itself once it has handed the user on, or turned them away.
class connect_request : loose_object {
public:
    connect_request(stream user, std::shared_ptr<const settings> chosen)
        : user_(std::move(user)), settings_(std::move(chosen)) {
        user_.on_ready(bind<&connect_request::advance>(this));
        deadline_.start(patience);
    }

    void advance(std::uint32_t /*events*/ = 0) {
        if (reply_.empty()) {
            read_request();
        }
        if (!reply_.empty()) {
            send_reply();
        }
        if (!user_) {
            delete this;
        }
    }

private:
    void give_up() { delete this; }

    void read_request() {
        std::string_view head;
        const auto result = reader_.peek_head(user_, head);
        if (result > 0) {
            decide(head);
        } else if (result == CULVERT_FAILED && reader_.why_failed() == http::fault::too_large) {
            refuse(431);
        } else if (result == CULVERT_END) {
            user_.finish();
        } else if (result != CULVERT_AGAIN) {
            user_.reset();
        }
    }

    void decide(std::string_view head) {
        http::request_head request;
        const auto refusal = http::parse_request(head, request);
        const auto wanted = refusal == 0 ? http::target_of(request) : std::nullopt;
        if (!wanted) {
            refuse(refusal == 0 ? 400 : refusal);
            return;
        }
        if (request.method != "CONNECT") {
            refuse(405, {{"Allow", "CONNECT"}});
            return;
        }
        const auto offered = http::basic_credentials(request.find("Proxy-Authorization"));
        auto found = find_host(table, canonical_host(wanted->authority), offered.user);
        if (!found) {
            refuse(404);
        } else if (!http::credentials_of(found.definition()).admit(offered)) {
            refuse(407, {{"Proxy-Authenticate", http::basic_challenge}});
        } else if (settings_->passthrough) {
            early_bytes_ = head;
            reader_.consume_head(user_, request);
            proxy_ = std::move(found);
            hand_on();
        } else {
            reader_.consume_head(user_, request);
            proxy_ = std::move(found);
            reply_.append("HTTP/1.1 200 OK\r\n\r\n");
        }
    }

    void refuse(unsigned code, const std::vector<http::field>& fields = {}) {
        write_log(CULVERT_DEBUG, "tcpmux user " + to_text(user_.peer()) + ": " +
                                     std::string(http::reason_phrase(code)));
        const auto& own_page = settings_->not_found_page;
        reply_.append(http::closing_response(
            code, code == 404 && !own_page.empty() ? own_page : http::status_page(code), fields));
    }

    void send_reply() {
        status written = 1;
        while (!reply_.empty() && (written = user_.write(reply_.bytes())) > 0) {
            reply_.consume(count_of(written));
        }
        if (written == CULVERT_FAILED) {
            user_.reset();
        } else if (reply_.empty()) {
            proxy_ ? hand_on() : user_.finish();
        }
    }

    void hand_on() {
        early_bytes_ += reader_.read_ahead();
        if (early_bytes_.empty()) {
            proxy_.forward(std::move(user_));
            return;
        }
        // The socket moves before it is wrapped, or all of its bytes would cross between loops.
        const auto proxy = std::make_shared<route>(std::move(proxy_));
        proxy->move_home(std::move(user_),
                         [proxy, early = std::move(early_bytes_)](stream user) mutable {
                             proxy->forward(with_prefix(std::move(early), std::move(user)));
                         });
    }

    stream user_;
    std::shared_ptr<const settings> settings_;
    http::reader reader_;
    route proxy_;             ///< Empty until the user is admitted.
    buffer reply_;            ///< What is still to be sent.
    std::string early_bytes_; ///< Already read, and meant for the local service.
    timer deadline_{bind<&connect_request::give_up>(this)};
    handle shutdown_ = watch_shutdown(bind<&connect_request::give_up>(this));
};

} // namespace

void serve_connect(stream user, std::shared_ptr<const settings> chosen) {
    (new connect_request(std::move(user), std::move(chosen)))->advance();
}

} // namespace culvert::tcpmux
