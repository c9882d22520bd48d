#include "frps_work.hpp"

namespace culvert::http {
namespace {

/// Ending a connection that frps is about to use would fail that request. So one that is in demand
/// is left to end behind its next response.
constexpr std::chrono::milliseconds longest_quiet{500};

} // namespace

frps_work::frps_work(stream work) : work_(std::move(work)) {
    work_.on_ready(bind<&frps_work::on_work_ready>(this));
}

frps_work::frps_work(stream work, service proxy) : frps_work(std::move(work)) {
    is_reusable_ = true;
    retirement_watch_ = proxy.watch(bind<&frps_work::retire>(this));
    shutdown_watch_ = watch_shutdown(bind<&frps_work::retire>(this));
}

status frps_work::read(std::span<char> into) {
    const auto result = is_ended_ ? CULVERT_END : work_.read(into);
    if (result > 0) {
        seen_.on_request_bytes({into.data(), count_of(result)});
        on_traffic();
    }
    return result;
}

status frps_work::write(std::string_view data) {
    while (!addition_.empty()) {
        const auto written = work_.write(addition_);
        if (written <= 0) {
            return written;
        }
        addition_.remove_prefix(count_of(written));
    }
    const bool seeks_status_line = seen_.awaits_head() && !is_reusable_;
    if (seeks_status_line) {
        data = data.substr(0, std::min(data.find('\n'), data.size()) + 1);
    }
    const auto written = work_.write(data);
    if (written > 0) {
        seen_.on_response_bytes(data.substr(0, count_of(written)));
        if (seeks_status_line && seen_.is_behind_status_line()) {
            addition_ = "Connection: close\r\n";
        }
        on_traffic();
    }
    return written;
}

void frps_work::close(culvert_ending ending) noexcept {
    if (ending == CULVERT_FINISH) {
        work_.finish();
    }
    delete this;
}

void frps_work::retire() noexcept {
    if (std::exchange(is_reusable_, false)) {
        quiet_.set(longest_quiet);
    }
}

void frps_work::on_traffic() noexcept {
    if (!is_reusable_) {
        quiet_.set(longest_quiet);
    }
}

void frps_work::on_quiet() {
    if (seen_.is_idle()) {
        is_ended_ = true;
        notify(CULVERT_READABLE);
    }
}

} // namespace culvert::http
