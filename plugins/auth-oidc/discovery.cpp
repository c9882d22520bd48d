#include "discovery.hpp"

#include "json.hpp"
#include "provider.hpp"

namespace culvert::oidc {
namespace {

class discovery : pinned {
public:
    explicit discovery(value keys)
        : fetcher_(fetcher_for(keys)), issuer_(url_at(keys, "issuer")),
          checks_issuer_(!keys["skipIssuerCheck"].boolean()) {}

    /// Reads the document each time, so keys that move are found.
    static void run(const std::shared_ptr<discovery>& self, const supply_handler<key_set>& done) {
        const auto take_keys = [done](const std::string& document) {
            auto found = std::make_shared<const key_set>(document);
            write_log(found->size() > 0 ? CULVERT_DEBUG : CULVERT_WARN,
                      "the OIDC provider has " + std::to_string(found->size()) + " usable keys");
            done({.fresh = std::move(found)});
        };
        const auto follow = [weak = std::weak_ptr(self), done,
                             take_keys](const std::string& document) {
            if (const auto alive = weak.lock()) {
                alive->get("keys", alive->keys_url_in(parsed(document)), done, take_keys);
            }
        };
        const auto base = self->issuer_.substr(0, self->issuer_.find_last_not_of('/') + 1);
        self->get("discovery document", base + "/.well-known/openid-configuration", done, follow);
    }

private:
    /// Reports to `done` if there is no good answer, or `use` throws `failure`.
    void get(const char* what, std::string url, const supply_handler<key_set>& done,
             const std::function<void(const std::string&)>& use) {
        const auto on_result = [what, done, use](const http::fetch_result& result) {
            try {
                if (result.status != 200) {
                    throw failure(result.error.empty() ? "status " + std::to_string(result.status)
                                                       : result.error);
                }
                use(result.body);
            } catch (const failure& cause) {
                write_log(CULVERT_WARN, std::string("cannot get the OIDC provider's ") + what +
                                            ": " + cause.what());
                done({.trouble = cause.what()});
            }
        };
        request_ = fetcher_.fetch({.url = std::move(url)}, on_result);
    }

    [[nodiscard]] std::string keys_url_in(const json& document) const {
        auto url = text_at(document, "jwks_uri");
        if (url.empty()) {
            throw failure("expected JSON with a jwks_uri");
        }
        if (const auto named = text_at(document, "issuer"); checks_issuer_ && named != issuer_) {
            constexpr std::size_t longest_quote = 256;
            throw failure("it names the issuer \"" + named.substr(0, longest_quote) +
                          "\", and auth.oidc.issuer must be exactly that");
        }
        if (http::kind_of_url(issuer_) == http::url_kind::secure &&
            http::kind_of_url(url) != http::url_kind::secure) {
            throw failure("its jwks_uri is not https");
        }
        return url;
    }

    http::fetcher fetcher_;
    std::string issuer_;
    bool checks_issuer_;
    handle request_;
};

} // namespace

supplier<key_set> discovered_keys(value keys) {
    return std::bind_front(discovery::run, std::make_shared<discovery>(keys));
}

} // namespace culvert::oidc
