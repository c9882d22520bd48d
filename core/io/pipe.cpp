#include "io/pipe.hpp"

#include <culvert/buffer.hpp>
#include <culvert/stream_base.hpp>

#include <mutex>

namespace culvert::io {
namespace {

constexpr std::chrono::seconds longest_discard{30};

class pipe_end;

/// What the two ends share, all under `lock`.
struct shared_state {
    struct side {
        loop* home = nullptr;
        pipe_end* end = nullptr;   ///< Null once it is closed.
        byte_queue inbox;          ///< Written by the other side.
        std::uint32_t awaited = 0; ///< The events that this side wants to be woken for.
        bool input_ended = false;
    };

    std::mutex lock;
    std::array<side, 2> sides;
    std::string failure;
};

class pipe_end final : public stream_base<pipe_end> {
public:
    pipe_end(std::shared_ptr<shared_state> shared, std::size_t index, loop& home,
             const address& peer, const address& local)
        : shared_(std::move(shared)), mine_(&shared_->sides.at(index)),
          theirs_(&shared_->sides.at(1 - index)), peer_(peer), local_(local) {
        mine_->home = &home;
        mine_->end = this;
    }

    status peek(std::string_view& lent) {
        if (taken_.empty()) {
            const std::scoped_lock guard(shared_->lock);
            if (mine_->inbox.empty()) {
                if (mine_->input_ended && shared_->failure.empty()) {
                    end_seen_at_ = end_seen_at_.value_or(clock::now());
                    return CULVERT_END;
                }
                return wait_for(CULVERT_READABLE);
            }
            // Taking all of it lets us lend the bytes without holding the lock.
            std::swap(taken_, mine_->inbox);
            wake_them(CULVERT_WRITABLE);
        }
        lent = taken_.front();
        return status_of(lent.size());
    }

    void consume(std::size_t count) noexcept { taken_.consume(count); }

    status write(std::string_view data) {
        const std::scoped_lock guard(shared_->lock);
        if (theirs_->end == nullptr && shared_->failure.empty()) {
            // They finished. Failing before their last bytes are delivered would lose those.
            if (!end_seen_at_ || clock::now() - *end_seen_at_ < longest_discard) {
                return status_of(data.size());
            }
            shared_->failure = "the other end has closed";
        }
        data = data.substr(0, pipe_limit - theirs_->inbox.size());
        if (data.empty() || !shared_->failure.empty()) {
            return wait_for(CULVERT_WRITABLE);
        }
        theirs_->inbox.append(data);
        wake_them(CULVERT_READABLE);
        return status_of(data.size());
    }

    void shutdown() {
        const std::scoped_lock guard(shared_->lock);
        theirs_->input_ended = true;
        wake_them(CULVERT_READABLE);
    }

    void close(culvert_ending ending) {
        {
            const std::scoped_lock guard(shared_->lock);
            mine_->end = nullptr;
            if (ending == CULVERT_FINISH) {
                theirs_->input_ended = true;
                wake_them(CULVERT_READABLE | CULVERT_WRITABLE);
            } else {
                shared_->failure = error_text(ECONNRESET);
                theirs_->awaited = CULVERT_READABLE | CULVERT_BROKEN;
                wake_them(theirs_->awaited);
            }
        }
        delete this;
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const {
        switch (which) {
        case CULVERT_FACT_FAILURE: {
            const std::scoped_lock guard(shared_->lock);
            return answer(into, shared_->failure);
        }
        case CULVERT_FACT_PEER_ADDRESS:
            return answer_with(into, peer_);
        case CULVERT_FACT_LOCAL_ADDRESS:
            return answer_with(into, local_);
        default:
            return 0;
        }
    }

private:
    status wait_for(std::uint32_t event) noexcept {
        mine_->awaited |= event;
        return shared_->failure.empty() ? CULVERT_AGAIN : CULVERT_FAILED;
    }

    void wake_them(std::uint32_t events) {
        events &= theirs_->awaited;
        if (events == 0 || theirs_->end == nullptr) {
            return;
        }
        theirs_->awaited &= ~events;
        theirs_->home->post([shared = shared_, side = theirs_, events] {
            std::unique_lock guard(shared->lock);
            auto* end = side->end;
            guard.unlock();
            if (end != nullptr) {
                end->notify(events);
            }
        });
    }

    std::shared_ptr<shared_state> shared_;
    shared_state::side* mine_;
    shared_state::side* theirs_;
    byte_queue taken_;
    std::optional<clock::time_point> end_seen_at_;
    address peer_;
    address local_;
};

} // namespace

pipe_ends make_pipe(loop& other, const address& peer, const address& local) {
    const auto shared = std::make_shared<shared_state>();
    return {stream(new pipe_end(shared, 0, loop::current(), local, peer)),
            stream(new pipe_end(shared, 1, other, peer, local))};
}

} // namespace culvert::io
