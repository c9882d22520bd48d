// A work connection of a stock frps, on the client.
//
// frps keeps a work connection for any user's next request, even after its proxy has changed or
// closed. That must not be if a PROXY header has named the first user, or the backend is no longer
// the one configured. So this adds "Connection: close" to the response, which frps obeys and keeps
// from the user, and ends the connection if it lies idle.
#pragma once

#include "deadline.hpp"
#include "observer.hpp"

#include <culvert/proxy.hpp>
#include <culvert/stream_base.hpp>

namespace culvert::http {

class frps_work final : public stream_base<frps_work> {
public:
    /// It carries one request.
    explicit frps_work(stream work);

    /// It is used again until `proxy` is retired, or the process shuts down.
    frps_work(stream work, service proxy);

    status read(std::span<char> into);
    status write(std::string_view data);
    void shutdown() noexcept { work_.shutdown(); }
    void close(culvert_ending ending) noexcept;

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return work_.fact(which, into);
    }

private:
    void on_work_ready(std::uint32_t events) noexcept { notify(events); }
    void retire() noexcept;
    void on_traffic() noexcept;
    void on_quiet();

    stream work_;
    observer seen_;
    std::string_view addition_; ///< To be written before anything else.
    bool is_reusable_ = false;
    bool is_ended_ = false;
    deadline quiet_{bind<&frps_work::on_quiet>(this)};
    handle retirement_watch_;
    handle shutdown_watch_;
};

} // namespace culvert::http
