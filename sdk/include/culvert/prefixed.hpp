// Puts bytes back in front of a stream, for whoever has read ahead and now hands it on.
#pragma once

#include <culvert/stream_base.hpp>

namespace culvert {

class prefixed_stream final : public stream_base<prefixed_stream> {
public:
    prefixed_stream(std::string prefix, stream inner) noexcept
        : prefix_(std::move(prefix)), inner_(std::move(inner)) {
        inner_.on_ready(bind<&prefixed_stream::on_inner_ready>(this));
    }

    status read(std::span<char> into) noexcept {
        if (prefix_.empty()) {
            return inner_.read(into);
        }
        const auto count = prefix_.copy(into.data(), into.size(), taken_);
        taken_ += count;
        if (taken_ == prefix_.size()) {
            std::string().swap(prefix_);
        }
        return status_of(count);
    }

    status write(std::string_view data) noexcept { return inner_.write(data); }
    void shutdown() noexcept { inner_.shutdown(); }

    void close(culvert_ending ending) noexcept {
        if (ending == CULVERT_FINISH) {
            inner_.finish();
        }
        delete this;
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return inner_.fact(which, into);
    }

private:
    void on_inner_ready(std::uint32_t events) noexcept { notify(events); }

    std::string prefix_;
    std::size_t taken_ = 0;
    stream inner_;
};

/// A stream that gives `bytes` and then those of `inner`. With no bytes it is `inner` itself, which
/// can still lend its buffers or be spliced.
[[nodiscard]] inline stream with_prefix(std::string bytes, stream inner) {
    return bytes.empty() ? std::move(inner)
                         : stream(new prefixed_stream(std::move(bytes), std::move(inner)));
}

} // namespace culvert
