// A base for layers that transform bytes on their way to and from a lower stream.
//
// It holds encoded bytes until the lower stream takes them, puts the end of the stream behind
// them, and outlives its owner if it must. A layer adds:
//
//     bool encode(string_view plain);   appends to `output()`; false after `fail`
//     status read(span<char>);          or peek and consume, from `lower()`
//     void encode_end();                optional: the layer's own mark of a good end
#pragma once

#include <culvert/buffer.hpp>
#include <culvert/stream_base.hpp>

namespace culvert {

template <class Self>
class filter : public stream_base<Self> {
public:
    status write(std::string_view data) noexcept {
        if (const auto flushed = flush(); flushed < 0) {
            return flushed;
        }
        data = data.substr(0, largest_write);
        if (!self().encode(data) || flush() == CULVERT_FAILED) {
            return CULVERT_FAILED;
        }
        return status_of(data.size());
    }

    void shutdown() noexcept {
        if (state_ == state::open) {
            self().encode_end();
            state_ = state::ending;
            flush();
        }
    }

    void close(culvert_ending ending) noexcept {
        if (ending == CULVERT_RESET) {
            delete &self();
            return;
        }
        closed_ = true;
        shutdown();
        leave_once_flushed();
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        if (which == CULVERT_FACT_FAILURE && failed()) {
            return answer(into, failure_);
        }
        return lower_.fact(which, into);
    }

    void encode_end() noexcept {}

protected:
    /// The most plain bytes that one `encode` gets, and so about the most that a filter holds.
    static constexpr std::size_t largest_write = 256 << 10;

    explicit filter(stream lower) noexcept : lower_(std::move(lower)) {
        lower_.on_ready(bind<&filter::on_lower_ready>(this));
    }
    ~filter() = default;

    [[nodiscard]] stream& lower() noexcept { return lower_; }
    [[nodiscard]] buffer& output() noexcept { return output_; }
    [[nodiscard]] bool failed() const noexcept { return !failure_.empty(); }

    status fail(std::string_view reason) {
        if (!failed()) {
            failure_ = reason;
        }
        return CULVERT_FAILED;
    }

    /// Writes `output()` to the lower stream: 1 once it is all gone.
    status flush() noexcept {
        if (failed()) {
            return CULVERT_FAILED;
        }
        while (!output_.empty()) {
            const auto written = lower_.write(output_.bytes());
            if (written < 0) {
                return written;
            }
            output_.consume(count_of(written));
        }
        if (state_ == state::ending) {
            state_ = state::ended;
            lower_.shutdown();
        }
        return 1;
    }

private:
    enum class state : std::uint8_t { open, ending, ended };

    Self& self() noexcept { return *static_cast<Self*>(this); }

    void on_lower_ready(std::uint32_t events) noexcept {
        if (closed_) {
            leave_once_flushed();
            return;
        }
        const auto flushed = flush();
        this->notify(flushed == CULVERT_FAILED ? events | CULVERT_BROKEN : events);
    }

    void leave_once_flushed() noexcept {
        const auto flushed = flush();
        if (flushed > 0) {
            lower_.finish();
        }
        if (flushed != CULVERT_AGAIN) {
            delete &self();
            return;
        }
        // The peer may be in the same state, and read only once we have.
        buffer unwanted;
        const auto room = unwanted.prepare(largest_write);
        for (int reads = 0; reads < 64 && lower_.read(room) > 0; ++reads) {
        }
    }

    stream lower_;
    buffer output_;
    std::string failure_;
    state state_ = state::open;
    bool closed_ = false;
};

} // namespace culvert
