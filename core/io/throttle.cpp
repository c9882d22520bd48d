#include "io/throttle.hpp"

#include <culvert/buffer.hpp>
#include <culvert/stream_base.hpp>

namespace culvert::io {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t shares_per_second = 32;
constexpr std::uint64_t largest_share = 128 << 10;

class throttled final : public stream_base<throttled> {
public:
    throttled(stream lower, std::shared_ptr<token_bucket> bucket)
        : lower_(std::move(lower)), bucket_(std::move(bucket)) {
        lower_.on_ready(bind<&throttled::pass_on>(this));
    }

    /// Reads first and then holds the bytes back, since only then is it known what to book.
    status peek(std::string_view& lent) {
        if (held_.empty()) {
            const auto result = lower_.read(held_.prepare(bucket_->share()));
            held_.commit(count_of(result));
            if (result <= 0) {
                return result;
            }
            book(held_.size(), reading_);
        }
        lent = held_.bytes();
        return reading_.running() ? CULVERT_AGAIN : status_of(lent.size());
    }

    void consume(std::size_t count) noexcept { held_.consume(count); }

    status write(std::string_view data) {
        if (booked_ == 0) {
            booked_ = std::min(data.size(), bucket_->share());
            book(booked_, writing_);
        }
        const auto result =
            writing_.running() ? CULVERT_AGAIN : lower_.write(data.substr(0, booked_));
        booked_ -= count_of(result);
        return result;
    }

    void shutdown() noexcept { lower_.shutdown(); }

    void close(culvert_ending ending) {
        bucket_->refund(booked_);
        if (ending == CULVERT_FINISH) {
            lower_.finish();
        }
        delete this;
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return lower_.fact(which, into);
    }

private:
    void book(std::size_t bytes, timer& wait) {
        const auto now = clock::now();
        if (const auto due = bucket_->take(bytes, now); due > now) {
            wait.start(due - now);
        }
    }

    void pass_on(std::uint32_t events) { notify(events); }
    void resume_reading() { notify(CULVERT_READABLE); }
    void resume_writing() { notify(CULVERT_WRITABLE); }

    stream lower_;
    std::shared_ptr<token_bucket> bucket_;
    buffer held_;
    std::size_t booked_ = 0; ///< For writing.
    timer reading_{bind<&throttled::resume_reading>(this)};
    timer writing_{bind<&throttled::resume_writing>(this)};
};

} // namespace

std::size_t token_bucket::share() const noexcept {
    return std::clamp<std::uint64_t>(rate_ / shares_per_second, 1, largest_share);
}

clock::time_point token_bucket::take(std::size_t bytes, clock::time_point now) {
    const std::scoped_lock guard(lock_);
    paid_at_ = std::max(paid_at_, now - 1s) + cost(bytes);
    return paid_at_;
}

void token_bucket::refund(std::size_t bytes) {
    const std::scoped_lock guard(lock_);
    paid_at_ -= cost(bytes);
}

clock::duration token_bucket::cost(std::size_t bytes) const noexcept {
    return std::chrono::nanoseconds(bytes * std::nano::den / rate_);
}

stream throttle(stream lower, std::shared_ptr<token_bucket> bucket) {
    return stream(new throttled(std::move(lower), std::move(bucket)));
}

} // namespace culvert::io
