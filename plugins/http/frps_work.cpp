#include "frps_work.hpp"

namespace culvert::http {
namespace {

/// The proxy may close on another loop, so an idle connection looks for itself. frps keeps few.
constexpr std::chrono::milliseconds look_interval{500};

} // namespace

frps_work::frps_work(stream work, std::shared_ptr<const std::atomic<bool>> is_open)
    : work_(std::move(work)), is_open_(std::move(is_open)) {
    work_.on_ready(bind<&frps_work::on_work_ready>(this));
    next_look_.set(look_interval);
}

bool frps_work::may_be_reused() const noexcept {
    return is_open_ && *is_open_;
}

status frps_work::read(std::span<char> into) {
    const auto result = is_ended_ ? CULVERT_END : work_.read(into);
    if (result > 0) {
        seen_.on_request_bytes({into.data(), count_of(result)});
        next_look_.set(look_interval);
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
    const bool seeks_status_line = seen_.awaits_head() && !may_be_reused();
    if (seeks_status_line) {
        data = data.substr(0, std::min(data.find('\n'), data.size()) + 1);
    }
    const auto written = work_.write(data);
    if (written > 0) {
        seen_.on_response_bytes(data.substr(0, count_of(written)));
        if (seeks_status_line && seen_.is_behind_status_line()) {
            addition_ = "Connection: close\r\n";
        }
        next_look_.set(look_interval);
    }
    return written;
}

void frps_work::close(culvert_ending ending) noexcept {
    if (ending == CULVERT_FINISH) {
        work_.finish();
    }
    delete this;
}

void frps_work::on_shutdown() {
    is_open_.reset();
    look_in();
}

void frps_work::look_in() {
    if (!seen_.is_idle()) {
        return; // The next bytes will start the clock again.
    }
    if (may_be_reused()) {
        next_look_.set(look_interval);
    } else {
        is_ended_ = true;
        notify(CULVERT_READABLE);
    }
}

} // namespace culvert::http
