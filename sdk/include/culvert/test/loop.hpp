// The test host's loop. It runs on the test's thread, and its time moves only when told to.
#pragma once

#include <culvert/abi/loop.h>
#include <culvert/base.hpp>

#include <bit>
#include <chrono>
#include <functional>
#include <map>
#include <vector>

namespace culvert::test {

/// A base for a part of the test host. The ABI's tables carry no context, so their functions find
/// the one instance here.
template <class Self>
class one_at_a_time : pinned {
public:
    [[nodiscard]] static Self& current() noexcept { return *static_cast<Self*>(instance); }

private:
    friend Self;

    one_at_a_time() {
        if (instance != nullptr) {
            throw failure("another test host is still alive");
        }
        instance = this;
    }
    ~one_at_a_time() { instance = nullptr; }

    static inline one_at_a_time* instance = nullptr;
};

/// Something that happens once, and of which those who watch are told from the loop.
class notice {
public:
    [[nodiscard]] culvert_handle* watch(culvert_callback on_given, void* context) {
        auto wanted = std::make_shared<bool>();
        watches_.emplace_back([=, weak = std::weak_ptr(wanted)] {
            if (!weak.expired()) {
                on_given(context);
            }
        });
        if (given_) {
            give();
        }
        return box<std::shared_ptr<bool>>(std::move(wanted)).release();
    }

    void give();
    [[nodiscard]] bool is_given() const noexcept { return given_; }

private:
    bool given_ = false;
    std::vector<std::function<void()>> watches_;
};

class loop : public one_at_a_time<loop> {
public:
    using duration = std::chrono::microseconds;
    using job = std::function<void()>;

    loop() = default;

    /// Runs `work` after `delay`, unless the handle is released first.
    [[nodiscard]] handle schedule(duration delay, job work) {
        auto wanted = std::make_shared<job>(std::move(work));
        jobs_.emplace(now_ + delay, [weak = std::weak_ptr(wanted)] {
            if (const auto kept = weak.lock()) {
                (*kept)();
            }
        });
        return box<std::shared_ptr<job>>(std::move(wanted));
    }

    void post(job work) { jobs_.emplace(now_, std::move(work)); }

    /// Moves time on, and runs all that falls due, in order.
    void advance(duration span) {
        const auto end = now_ + span;
        while (!jobs_.empty() && jobs_.begin()->first <= end) {
            const auto due = jobs_.extract(jobs_.begin());
            now_ = due.key();
            due.mapped()();
        }
        now_ = end;
    }

    /// Runs until nothing more can happen without time passing.
    void run() { advance({}); }

    notice shutdown;

    [[nodiscard]] static const culvert_loop& table() noexcept {
        static constexpr culvert_loop functions{
            .size = sizeof functions,
            .make_timer = make_timer,
            .start_timer = start_timer,
            .offload = offload,
            .borrow = borrow,
            .give_back = [](char* block,
                            std::size_t size) { std::allocator<char>().deallocate(block, size); },
            .watch_shutdown =
                [](culvert_callback on_shutdown, void* context) {
                    return current().shutdown.watch(on_shutdown, context);
                },
        };
        return functions;
    }

private:
    struct timer {
        job expire;
        handle pending;
    };

    static culvert_handle* make_timer(culvert_callback on_expiry, void* context) {
        return box<timer>(timer{[=] { on_expiry(context); }, nullptr}).release();
    }

    static void start_timer(culvert_handle* raw, std::uint64_t delay_us) {
        auto& started = unbox<timer>(raw);
        started.pending = current().schedule(duration(delay_us), started.expire);
    }

    static void offload(culvert_callback work, culvert_callback done, void* context) {
        current().post([=] {
            work(context);
            done(context);
        });
    }

    /// Rounds up, as the real pool does.
    static char* borrow(std::size_t* size) {
        *size = std::bit_ceil(*size);
        return std::allocator<char>().allocate(*size);
    }

    duration now_{};
    std::multimap<duration, job> jobs_;
};

inline void notice::give() {
    given_ = true;
    for (auto& watch : std::exchange(watches_, {})) {
        loop::current().post(std::move(watch));
    }
}

} // namespace culvert::test
