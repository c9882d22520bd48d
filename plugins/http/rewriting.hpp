// What changes in a head on its way through: hop-by-hop fields, X-Forwarded-*, the proxy's rules.
#pragma once

#include "user_context.hpp"

#include <culvert/http/writer.hpp>

namespace culvert::http {

struct header_rules {
    using fields = std::vector<std::pair<std::string, std::string>>;

    /// Throws `failure` for a rule that would not make a valid header.
    explicit header_rules(value proxy);

    std::string host;
    fields on_request;
    fields on_response;
    std::vector<std::string> left_out; ///< Names that no rule may set, such as Content-Length.
};

/// Whether the field is a claim about who the user is or what it asked for.
[[nodiscard]] bool is_about_forwarding(std::string_view name) noexcept;

/// Whether the backend is told to close after its response, since it might take what follows the
/// head for further requests, which nobody has checked. Some answer CONNECT with 200 as they would
/// any method, and some never read the body of a GET.
[[nodiscard]] bool ends_connection(const request_head& request) noexcept;

/// Drops what no backend is to see. Afterwards `upgrade()` is what is asked of the backend.
void strip_request(request_head& request, const user_context& user);

/// Writes the head of a stripped request, which was sent to `authority`.
void write_request(writer& out, const request_head& request, std::string_view authority,
                   const header_rules& rules, const user_context& user);

/// `response` may view `rules` afterwards.
void rewrite_response(response_head& response, const request_head& request,
                      const header_rules& rules);

} // namespace culvert::http
