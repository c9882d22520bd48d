#include "io/await.hpp"

#include "io/socket.hpp"

namespace culvert::io {
namespace {

/// Waits for the next callback of a stream.
class readiness : pinned {
public:
    explicit readiness(stream& watched) noexcept : stream_(&watched) {}
    ~readiness() { stream_->on_ready({}); }

    [[nodiscard]] static bool await_ready() noexcept { return false; }
    void await_suspend(std::coroutine_handle<> waiter) noexcept {
        stream_->on_ready({[](void* frame, std::uint32_t /*events*/) {
                               std::coroutine_handle<>::from_address(frame).resume();
                           },
                           waiter.address()});
    }
    static void await_resume() noexcept {}

private:
    stream* stream_;
};

/// Repeats `attempt` on `target` until it makes progress, and returns how much.
template <class Attempt>
task<std::size_t> persist(stream& target, Attempt attempt) {
    auto result = attempt();
    while (result == CULVERT_AGAIN) {
        co_await readiness(target);
        result = attempt();
    }
    if (result <= 0) {
        throw_for(result, target);
    }
    co_return count_of(result);
}

class outcome_reporter : pinned {
public:
    outcome_reporter(task<stream> work, outcome_handler on_outcome)
        : on_outcome_(std::move(on_outcome)) {
        running_.spawn(run(std::move(work)));
    }

private:
    task<> run(task<stream> work) {
        try {
            made_ = co_await std::move(work);
        } catch (const failure& cause) {
            reason_ = cause.what();
        }
        report_.defer();
    }

    void report() {
        const auto on_outcome = std::move(on_outcome_); // It may destroy this object.
        on_outcome(std::move(made_), std::string(std::move(reason_)));
    }

    outcome_handler on_outcome_;
    stream made_;
    std::string reason_;
    timer report_{bind<&outcome_reporter::report>(this)};
    scope running_;
};

} // namespace

void throw_for(status result, const stream& source) {
    if (result == CULVERT_END) {
        throw ended_early();
    }
    throw failure(source.why_cut());
}

task<> finish_handshake(stream& shaking) {
    co_await persist(shaking, [&] { return shaking.handshake(); });
}

task<std::size_t> read_some(stream& from, std::span<char> into) {
    return persist(from, [&from, into] { return from.read(into); });
}

task<> read_exactly(stream& from, std::span<char> into) {
    while (!into.empty()) {
        const auto count = co_await persist(from, [&] { return from.read(into); });
        into = into.subspan(count);
    }
}

task<> write_all(stream& to, std::string_view data) {
    while (!data.empty()) {
        const auto count = co_await persist(to, [&] { return to.write(data); });
        data.remove_prefix(count);
    }
}

task<stream> accept(stream& carrier) {
    stream accepted;
    co_await persist(carrier, [&] { return carrier.accept(accepted); });
    co_return accepted;
}

task<std::uint8_t> first_byte(stream& from) {
    char first = 0;
    co_await persist(from, [&] {
        if (auto* bare = socket::from(from.raw())) {
            return bare->preview({&first, 1});
        }
        if (!from.lends_bytes()) {
            throw failure("the transport's stream has no peek");
        }
        std::string_view lent;
        const auto result = from.peek(lent);
        lent.copy(&first, 1);
        return result;
    });
    co_return static_cast<std::uint8_t>(first);
}

task<std::size_t> preview(stream& from, std::span<char> into, std::size_t known) {
    co_return co_await persist(from, [&] {
        const auto result = socket::from(from.raw())->preview(into);
        return result > 0 && count_of(result) <= known ? CULVERT_AGAIN : result;
    });
}

task<stream> outcome_of(std::function<handle(outcome_handler)> start) {
    slot<stream> done;
    std::string reason;
    const auto operation = start([&](stream made, std::string_view why_not) {
        reason = why_not;
        done.fill(std::move(made));
    });
    auto made = co_await done.take();
    if (!made) {
        throw failure(reason);
    }
    co_return made;
}

handle report_outcome(task<stream> work, outcome_handler on_outcome) {
    return box<outcome_reporter>(std::move(work), std::move(on_outcome));
}

task<> visit(loop& there, std::function<void(ticket)> errand, std::shared_ptr<void> kept) {
    const auto back = std::make_shared<slot<bool>>();
    ticket given(nullptr, [&here = loop::current(), waiting = std::weak_ptr(back),
                           kept = std::move(kept)](void*) mutable {
        here.post([waiting, kept = std::move(kept)] {
            if (const auto still = waiting.lock()) {
                still->fill(true);
            }
        });
    });
    there.post([errand = std::move(errand), given = std::move(given)]() mutable {
        errand(std::move(given));
    });
    co_await back->take();
}

} // namespace culvert::io
