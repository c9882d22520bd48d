// Which proxy a request is for, and whether it may go there.
#pragma once

#include "backend.hpp"
#include "own_response.hpp"

#include <variant>

namespace culvert::http {

struct destination {
    route proxy;
    std::shared_ptr<backend> state;
    std::string_view authority; ///< What the request asked for, as a view of it.
};

/// Empty if there is none. It takes a turn of a group, so give the result to `admit`.
[[nodiscard]] route find_route(const request_head& request);

/// `found` is empty, or from `find_route`.
[[nodiscard]] std::variant<destination, own_response> admit(const request_head& request,
                                                            user_context& user, route found);

} // namespace culvert::http
