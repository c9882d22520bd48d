// A work connection of a stock frps, on the client.
//
// frps keeps a work connection for any user's next request, even after its proxy has changed or
// closed. That must not be if a PROXY header has named the first user, or the backend is no longer
// the one configured. So this adds "Connection: close" to the response, which frps obeys and keeps
// from the user, and ends the connection if it lies idle.
#pragma once

#include "deadline.hpp"
#include "observer.hpp"

#include <culvert/stream_base.hpp>

namespace culvert::http {

class frps_work final : public stream_base<frps_work> {
public:
    /// It may be used again while `is_open` is true. With none, it carries one request.
    frps_work(stream work, std::shared_ptr<const std::atomic<bool>> is_open);

    status read(std::span<char> into);
    status write(std::string_view data);
    void shutdown() noexcept { work_.shutdown(); }
    void close(culvert_ending ending) noexcept;

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return work_.fact(which, into);
    }

private:
    [[nodiscard]] bool may_be_reused() const noexcept;
    void on_work_ready(std::uint32_t events) noexcept { notify(events); }
    void on_shutdown();
    void look_in();

    stream work_;
    std::shared_ptr<const std::atomic<bool>> is_open_;
    observer seen_;
    std::string_view addition_; ///< To be written before anything else.
    bool is_ended_ = false;
    deadline next_look_{bind<&frps_work::look_in>(this)};
    handle shutdown_watch_ = watch_shutdown(bind<&frps_work::on_shutdown>(this));
};

} // namespace culvert::http
