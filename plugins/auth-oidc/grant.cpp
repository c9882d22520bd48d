#include "grant.hpp"

#include "json.hpp"
#include "provider.hpp"

#include <array>
#include <charconv>

namespace culvert::oidc {
namespace {

using form = std::map<std::string, std::string>;

constexpr double longest_lifetime_s = 365.0 * 24 * 3600;

/// No other text of an answer is passed on, as a provider may echo what it was sent.
constexpr std::array<std::string_view, 8> error_codes{
    "access_denied", "invalid_client", "invalid_grant",       "invalid_request",
    "invalid_scope", "invalid_target", "unauthorized_client", "unsupported_grant_type"};

form form_for(value keys) {
    form fields{{"grant_type", "client_credentials"}};
    const auto additional = keys["additionalEndpointParams"];
    for (const auto& name : additional.keys()) {
        fields[name] = additional[name].text();
    }
    for (const std::string name : {"scope", "audience"}) {
        const auto own = keys[name].text();
        if (fields.contains(name) && (name == "scope" || !own.empty())) {
            throw failure("auth.oidc.additionalEndpointParams: set " + name + " in auth.oidc only");
        }
        if (!own.empty()) {
            fields[name] = own;
        }
    }
    return fields;
}

/// Some providers send the number as a string.
std::chrono::seconds lifetime_in(const json& answer) {
    const json& given = member(answer, "expires_in");
    double seconds = given.is_number() ? given.get<double>() : 0;
    if (const auto digits = text_at(answer, "expires_in"); !digits.empty()) {
        std::uint32_t whole = 0;
        std::from_chars(digits.data(), std::to_address(digits.end()), whole);
        seconds = whole;
    }
    return std::chrono::seconds(std::llround(std::clamp(seconds, 0.0, longest_lifetime_s)));
}

supplied<access_token> token_in(const http::fetch_result& result, wall_clock::time_point asked) {
    if (!result.error.empty()) {
        return {.trouble = result.error};
    }
    const json answer = parsed(result.body);
    if (result.status / 100 == 2) {
        return vetted({text_at(answer, "access_token"), asked, lifetime_in(answer)});
    }
    const auto code = text_at(answer, "error");
    return {.trouble = "the provider answers with status " + std::to_string(result.status) +
                       (std::ranges::count(error_codes, code) > 0 ? ", " + code : ""),
            .is_lasting = result.status == 400 || result.status == 401 || result.status == 403};
}

/// A provider takes the client's secret either by basic authentication or in the form, and a token
/// endpoint does not say which. So a refusal is followed by the other way, until one has worked.
class grant : public std::enable_shared_from_this<grant> {
public:
    explicit grant(value keys)
        : fetcher_(fetcher_for(keys)), url_(url_at(keys, "tokenEndpointURL")),
          id_(keys["clientID"].text()), secret_(keys["clientSecret"].text()),
          fields_(form_for(keys)) {}

    void run(const supply_handler<access_token>& done) {
        ask(way_.value_or(way::basic), [this, done](const supplied<access_token>& first) {
            if (way_ || !first.is_lasting) {
                done(first);
                return;
            }
            ask(way::in_form, [first, done](const supplied<access_token>& second) {
                // The way that the provider does not take tells nothing of another mistake.
                done(second.trouble.ends_with("invalid_client") ? first : second);
            });
        });
    }

private:
    enum class way : std::uint8_t { basic, in_form };

    /// Calls `done` only while this is alive.
    void ask(way how, const supply_handler<access_token>& done) {
        http::fetch_request request{.url = url_, .fields = {"Accept: application/json"}};
        form fields = fields_;
        if (how == way::basic) {
            request.user = http::form_escaped(id_);
            request.password = http::form_escaped(secret_);
        } else {
            fields["client_id"] = id_;
            if (!secret_.empty()) {
                fields["client_secret"] = secret_;
            }
        }
        request.body = http::form_body(fields);
        const auto on_result = [weak = weak_from_this(), how, done,
                                asked = wall_clock::now()](const http::fetch_result& result) {
            if (const auto self = weak.lock()) {
                auto outcome = token_in(result, asked);
                if (outcome.fresh) {
                    self->way_ = how;
                }
                done(std::move(outcome));
            }
        };
        request_ = fetcher_.fetch(std::move(request), on_result);
    }

    http::fetcher fetcher_;
    std::string url_;
    std::string id_;
    std::string secret_;
    form fields_;
    std::optional<way> way_;
    handle request_;
};

} // namespace

supplier<access_token> granted_tokens(value keys) {
    return std::bind_front(&grant::run, std::make_shared<grant>(keys));
}

} // namespace culvert::oidc
