// Follows the HTTP/1 on a connection whose bytes pass unchanged, to know where messages end.
#pragma once

#include <culvert/http/reader.hpp>

namespace culvert::http {

class observer {
public:
    observer();

    /// Each gets all that passes in its direction, in any pieces.
    void on_request_bytes(std::string_view bytes);
    void on_response_bytes(std::string_view bytes);

    /// Every request has been answered in full, and no other has begun.
    [[nodiscard]] bool is_idle() const noexcept;

    /// Whether the next response bytes belong to a head.
    [[nodiscard]] bool awaits_head() const noexcept;

    /// The first line of a final response has just passed, so a field may be added.
    [[nodiscard]] bool is_behind_status_line() const noexcept;

private:
    /// One direction. Its reader is given a stream that lends the bytes in hand.
    struct direction {
        stream source;
        reader in;
        bool is_lost = false; ///< What passes is a tunnel, or not HTTP as we know it.
    };

    template <class OnHead>
    static void follow(direction& way, std::string_view bytes, OnHead on_head);

    direction requests_;
    direction responses_;
    std::string method_; ///< Of the request that awaits its final response, if any.
};

} // namespace culvert::http
