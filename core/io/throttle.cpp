#include "io/throttle.hpp"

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

    status read(std::span<char> into) {
        return pace(reading_, into.size(),
                    [&](std::size_t most) { return lower_.read(into.first(most)); });
    }

    status write(std::string_view data) {
        return pace(writing_, data.size(),
                    [&](std::size_t most) { return lower_.write(data.substr(0, most)); });
    }

    void shutdown() noexcept { lower_.shutdown(); }

    void close(culvert_ending ending) {
        bucket_->refund(reading_.booked + writing_.booked);
        if (ending == CULVERT_FINISH) {
            lower_.finish();
        }
        delete this;
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return lower_.fact(which, into);
    }

private:
    struct pacing {
        timer wait;
        std::size_t booked = 0;
    };

    template <class Call>
    status pace(pacing& way, std::size_t wanted, Call call) {
        if (way.booked == 0) {
            way.booked = std::min(wanted, bucket_->share());
            const auto now = clock::now();
            if (const auto due = bucket_->take(way.booked, now); due > now) {
                way.wait.start(due - now);
            }
        }
        if (way.wait.running()) {
            return CULVERT_AGAIN;
        }
        const auto result = call(std::min(wanted, way.booked));
        bucket_->refund(std::exchange(way.booked, 0) - count_of(result));
        return result;
    }

    void pass_on(std::uint32_t events) { notify(events); }
    void resume_reading() { notify(CULVERT_READABLE); }
    void resume_writing() { notify(CULVERT_WRITABLE); }

    stream lower_;
    std::shared_ptr<token_bucket> bucket_;
    pacing reading_{timer(bind<&throttled::resume_reading>(this))};
    pacing writing_{timer(bind<&throttled::resume_writing>(this))};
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
