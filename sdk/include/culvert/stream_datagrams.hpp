// Using and offering datagrams beside a stream. abi/stream_datagrams.h has the contract.
#pragma once

#include <culvert/abi/stream_datagrams.h>
#include <culvert/stream.hpp>

namespace culvert {

/// Valid for as long as its stream is open.
class stream_datagrams {
public:
    stream_datagrams() = default;

    /// Empty unless `beside` itself has them.
    explicit stream_datagrams(const stream& beside) noexcept
        : table_(beside.fact_as<culvert_stream_datagrams>(CULVERT_FACT_DATAGRAMS)) {
        if (table_.stream != beside.raw()) {
            table_ = {};
        }
    }

    explicit operator bool() const noexcept { return table_.stream != nullptr; }

    void watch(callback<culvert_text> on_datagram) const noexcept {
        table_.watch(table_.stream, on_datagram.function, on_datagram.context);
    }

    /// False if it has to go on the stream.
    [[nodiscard]] bool send(std::string_view payload) const noexcept {
        return table_.send(table_.stream, text(payload)) > 0;
    }

    [[nodiscard]] std::uint64_t take_losses() const noexcept {
        return table_.take_losses(table_.stream);
    }

private:
    culvert_stream_datagrams table_{};
};

/// The answer of a stream that has `watch_datagrams(callback<culvert_text>)`,
/// `bool send_datagram(string_view)` and `take_datagram_losses()`.
template <class Self>
[[nodiscard]] culvert_stream_datagrams datagrams_of(Self& offering) noexcept {
    return {
        .stream = &offering,
        .watch =
            [](culvert_stream* self, culvert_on_stream_datagram function, void* context) noexcept {
                static_cast<Self*>(self)->watch_datagrams({function, context});
            },
        .send = [](culvert_stream* self, culvert_text payload) noexcept -> status {
            return static_cast<Self*>(self)->send_datagram(view(payload)) ? 1 : CULVERT_FAILED;
        },
        .take_losses = [](culvert_stream* self) noexcept -> std::uint64_t {
            return static_cast<Self*>(self)->take_datagram_losses();
        },
    };
}

} // namespace culvert
