#include "io/tap.hpp"

#include "io/timer.hpp"

#include <culvert/stream_base.hpp>
#include <culvert/stream_datagrams.hpp>

namespace culvert::io {
namespace {

/// `Self` may replace `prepare`, which comes before any I/O, and `received` and `sent`.
template <class Self>
class tap : public stream_base<Self> {
public:
    status read(std::span<char> into) noexcept {
        const auto result = when_prepared([&] { return lower_.read(into); });
        self().received(count_of(result));
        return result;
    }

    status write(std::string_view data) noexcept {
        const auto result = when_prepared([&] { return lower_.write(data); });
        self().sent(count_of(result));
        return result;
    }

    status peek(std::string_view& lent) noexcept {
        return when_prepared([&] { return lower_.peek(lent); });
    }

    void consume(std::size_t count) noexcept {
        lower_.consume(count);
        self().received(count);
    }

    status reserve(std::span<char>& lent) noexcept {
        return when_prepared([&] { return lower_.reserve(lent); });
    }

    void commit(std::size_t count) noexcept {
        lower_.commit(count);
        self().sent(count);
    }

    void close(culvert_ending ending) noexcept {
        if (ending == CULVERT_FINISH) {
            lower_.finish();
        }
        delete &self();
    }

    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return lower_.fact(which, into);
    }

    static status prepare() noexcept { return 1; }
    static void received(std::size_t /*count*/) noexcept {}
    static void sent(std::size_t /*count*/) noexcept {}

private:
    friend Self;

    /// It lends only what `lower` does, so it needs a table of its own.
    explicit tap(stream lower) noexcept : lower_(std::move(lower)), own_ops_(*this->ops) {
        if (!lower_.lends_bytes()) {
            own_ops_.peek = nullptr;
            own_ops_.consume = nullptr;
        }
        if (!lower_.lends_room()) {
            own_ops_.reserve = nullptr;
            own_ops_.commit = nullptr;
        }
        this->ops = &own_ops_;
    }

    Self& self() noexcept { return static_cast<Self&>(*this); }

    status when_prepared(auto call) noexcept {
        const auto prepared = self().prepare();
        return prepared > 0 ? call() : prepared;
    }

    stream lower_;
    culvert_stream_ops own_ops_;
};

class counting final : public tap<counting> {
public:
    counting(stream tunnel, std::shared_ptr<traffic> counted)
        : tap(std::move(tunnel)), counted_(std::move(counted)) {
        lower_.on_ready(bind<&counting::pass_on>(this));
        ++counted_->open_connections;
        ++counted_->total_connections;
    }

    ~counting() {
        --counted_->open_connections;
        if (const auto reason = lower_ ? lower_.why_cut() : std::string();
            !reason.empty() && counted_->on_cut) {
            counted_->on_cut(reason);
        }
    }

    void shutdown() noexcept { lower_.shutdown(); }

    void received(std::size_t count) noexcept { add(counted_->bytes_from_tunnel, count); }
    void sent(std::size_t count) noexcept { add(counted_->bytes_to_tunnel, count); }

    std::size_t fact(culvert_fact which, std::span<char> into) noexcept {
        if (which != CULVERT_FACT_DATAGRAMS) {
            return lower_.fact(which, into);
        }
        datagrams_ = stream_datagrams(lower_);
        return datagrams_ ? answer_with(into, datagrams_of(*this)) : 0;
    }

    void watch_datagrams(callback<culvert_text> on_datagram) noexcept {
        on_datagram_ = on_datagram;
        datagrams_.watch(bind<&counting::pass_datagram_on>(this));
    }

    bool send_datagram(std::string_view payload) noexcept {
        const bool taken = datagrams_.send(payload);
        sent(taken ? payload.size() : 0);
        return taken;
    }

    std::uint64_t take_datagram_losses() noexcept { return datagrams_.take_losses(); }

private:
    static void add(std::atomic<std::uint64_t>& counter, std::size_t count) noexcept {
        if (count > 0) {
            counter.fetch_add(count, std::memory_order_relaxed);
        }
    }

    void pass_on(std::uint32_t events) { notify(events); }

    void pass_datagram_on(culvert_text payload) {
        if (on_datagram_.function != nullptr) {
            received(payload.size);
            on_datagram_(payload);
        }
    }

    std::shared_ptr<traffic> counted_;
    stream_datagrams datagrams_;
    callback<culvert_text> on_datagram_;
};

class signing final : public tap<signing> {
public:
    explicit signing(stream lower) : tap(std::move(lower)) {
        lower_.on_ready(bind<&signing::pass_on>(this));
    }

    status prepare() noexcept {
        if (signed_ <= 0) {
            signed_ = lower_.write("\1");
            used_ = true;
            if (signed_ > 0 && ended_) {
                lower_.shutdown();
            }
        }
        return signed_;
    }

    void shutdown() noexcept {
        ended_ = true;
        if (signed_ > 0) {
            lower_.shutdown();
        }
        prepare();
    }

private:
    /// A reader too may have been waiting for room for the sign.
    void pass_on(std::uint32_t events) {
        if (used_ && signed_ <= 0) {
            prepare();
            events |= CULVERT_READABLE | CULVERT_WRITABLE;
        }
        notify(events);
    }

    status signed_ = CULVERT_AGAIN;
    bool used_ = false;
    bool ended_ = false;
};

} // namespace

class leash::held final : public tap<held> {
public:
    held(stream lower, leash& holder)
        : tap(std::move(lower)), holder_(&holder), reason_(holder.reason_) {
        lower_.on_ready(bind<&held::pass_on>(this));
        holder_->held_.insert(this);
    }

    ~held() {
        if (holder_ != nullptr) {
            holder_->held_.erase(this);
        }
    }

    void cut() noexcept {
        holder_ = nullptr;
        telling_.defer();
    }

    [[nodiscard]] status prepare() const noexcept {
        return holder_ != nullptr ? 1 : CULVERT_FAILED;
    }
    void shutdown() noexcept { lower_.shutdown(); }

    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        if (which == CULVERT_FACT_FAILURE && holder_ == nullptr) {
            return answer(into, reason_);
        }
        return lower_.fact(which, into);
    }

private:
    void pass_on(std::uint32_t events) { notify(events); }
    void tell() { notify(CULVERT_BROKEN); }

    leash* holder_;
    std::string_view reason_;
    timer telling_{bind<&held::tell>(this)};
};

leash::~leash() {
    for (auto* each : held_) {
        each->cut();
    }
}

stream leash::hold(stream lower) {
    return stream(new held(std::move(lower), *this));
}

stream with_counters(stream tunnel, std::shared_ptr<traffic> counted) {
    return stream(new counting(std::move(tunnel), std::move(counted)));
}

stream with_sign_of_use(stream lower) {
    return stream(new signing(std::move(lower)));
}

} // namespace culvert::io
