// A response that no backend gave: a status and a small page.
#pragma once

#include <culvert/http/pages.hpp>

namespace culvert::http {

struct own_response {
    /// Says `sentence`, which may hold the user's text, on the built-in page.
    explicit own_response(unsigned code, std::string_view sentence = {})
        : status(code), built_in(status_page(code, sentence)) {}

    [[nodiscard]] std::string_view page() const noexcept {
        return custom.empty() ? built_in : custom;
    }

    unsigned status;
    std::string built_in;
    std::string_view custom;     ///< A page in the settings, to be sent instead.
    std::string_view extra_name; ///< One more field, if not empty.
    std::string extra_value;
};

} // namespace culvert::http
