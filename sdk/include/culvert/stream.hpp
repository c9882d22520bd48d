// Using a stream. abi/stream.h has the contract; stream_base.hpp is for making one.
#pragma once

#include <culvert/abi/stream.h>
#include <culvert/address.hpp>
#include <culvert/base.hpp>
#include <culvert/callback.hpp>

#include <chrono>
#include <span>

namespace culvert {

using status = culvert_status;

/// The bytes that a status stands for: 0 unless it is a count.
[[nodiscard]] constexpr std::size_t count_of(status result) noexcept {
    return result > 0 ? static_cast<std::size_t>(result) : 0;
}

[[nodiscard]] constexpr status status_of(std::size_t count) noexcept {
    return static_cast<status>(count);
}

/// Owns a stream. Destroying it is a reset, so that a stream which is dropped by mistake never
/// looks complete: end a good one with `finish`.
class stream {
public:
    stream() = default;
    explicit stream(culvert_stream* raw) noexcept : raw_(raw) {}

    explicit operator bool() const noexcept { return raw_ != nullptr; }
    [[nodiscard]] culvert_stream* raw() const noexcept { return raw_.get(); }

    /// Hands the stream on, with no callback set.
    [[nodiscard]] culvert_stream* release() noexcept {
        if (raw_) {
            on_ready({});
        }
        return raw_.release();
    }

    void on_ready(callback<std::uint32_t> handler) noexcept {
        raw_->on_ready = handler.function;
        raw_->context = handler.context;
    }

    void finish() noexcept {
        if (auto* closing = release()) {
            closing->ops->close(closing, CULVERT_FINISH);
        }
    }
    void reset() noexcept { raw_.reset(); }

    [[nodiscard]] status handshake() noexcept {
        return ops().handshake != nullptr ? ops().handshake(raw()) : 1;
    }
    [[nodiscard]] status read(std::span<char> into) noexcept {
        return ops().read(raw(), into.data(), into.size());
    }
    [[nodiscard]] status write(std::string_view data) noexcept {
        return ops().write(raw(), data.data(), data.size());
    }
    void shutdown() noexcept { ops().shutdown(raw()); }

    [[nodiscard]] bool lends_bytes() const noexcept { return ops().peek != nullptr; }
    [[nodiscard]] status peek(std::string_view& lent) noexcept {
        const char* data = nullptr;
        const auto result = ops().peek(raw(), &data);
        lent = {data, count_of(result)};
        return result;
    }
    void consume(std::size_t count) noexcept { ops().consume(raw(), count); }

    [[nodiscard]] bool lends_room() const noexcept { return ops().reserve != nullptr; }
    [[nodiscard]] status reserve(std::span<char>& lent) noexcept {
        char* room = nullptr;
        const auto result = ops().reserve(raw(), &room);
        lent = {room, count_of(result)};
        return result;
    }
    void commit(std::size_t count) noexcept { ops().commit(raw(), count); }

    [[nodiscard]] bool is_carrier() const noexcept { return ops().open != nullptr; }
    [[nodiscard]] status open(std::chrono::milliseconds timeout, stream& opened) noexcept {
        culvert_stream* made = nullptr;
        const auto result = ops().open(raw(), static_cast<std::uint32_t>(timeout.count()), &made);
        opened = stream(made);
        return result;
    }
    [[nodiscard]] status accept(stream& accepted) noexcept {
        culvert_stream* made = nullptr;
        const auto result = ops().accept(raw(), &made);
        accepted = stream(made);
        return result;
    }

    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        return ops().fact(raw(), which, into.data(), into.size());
    }

    /// A fact of any size; empty if the stream does not know it.
    [[nodiscard]] std::string fact(culvert_fact which) const {
        std::string answer(fact(which, {}), '\0');
        if (!answer.empty()) {
            std::ignore = fact(which, answer);
        }
        return answer;
    }

    /// A fact of a fixed size; zeroed if the stream does not know it.
    template <class T>
    [[nodiscard]] T fact_as(culvert_fact which) const noexcept {
        T answer{};
        ops().fact(raw(), which, &answer, sizeof answer);
        return answer;
    }

    [[nodiscard]] std::string why_cut() const { return fact(CULVERT_FACT_FAILURE); }
    [[nodiscard]] address peer() const noexcept {
        return fact_as<address>(CULVERT_FACT_PEER_ADDRESS);
    }
    [[nodiscard]] address local() const noexcept {
        return fact_as<address>(CULVERT_FACT_LOCAL_ADDRESS);
    }

private:
    struct resetter {
        void operator()(culvert_stream* raw) const noexcept {
            raw->on_ready = nullptr;
            raw->ops->close(raw, CULVERT_RESET);
        }
    };

    [[nodiscard]] const culvert_stream_ops& ops() const noexcept { return *raw_->ops; }

    std::unique_ptr<culvert_stream, resetter> raw_;
};

} // namespace culvert
