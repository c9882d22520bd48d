// Streams handed over through C callbacks: both ends of the hand-over, as C++ functions.
#pragma once

#include <culvert/stream.hpp>

#include <functional>

namespace culvert {

using stream_handler = std::function<void(stream)>;

/// Gets a stream or, when that is empty, the reason.
using outcome_handler = std::function<void(stream, std::string_view)>;

/// Starts an operation that feeds `handler`, as `start(callback, context)`. The result owns both.
template <class... Rest, class Start>
[[nodiscard]] handle receive_streams(std::function<void(stream, Rest...)> handler, Start start) {
    struct receiver {
        std::function<void(stream, Rest...)> handler;
        handle operation;
    };
    auto owner = box<receiver>(receiver{std::move(handler), nullptr});
    auto& state = unbox<receiver>(owner.get());
    const auto deliver = [](void* context, culvert_stream* raw,
                            decltype(text(Rest{}))... texts) noexcept {
        // A copy, because the handler may release the handle that holds the original.
        const auto call = static_cast<receiver*>(context)->handler;
        call(stream(raw), view(texts)...);
    };
    state.operation.reset(start(deliver, &state));
    return owner;
}

[[nodiscard]] inline stream_handler as_handler(culvert_on_stream function, void* context) {
    return [=](stream handed) { function(context, handed.release()); };
}

[[nodiscard]] inline outcome_handler as_handler(culvert_on_outcome function, void* context) {
    return [=](stream handed, std::string_view reason) {
        function(context, handed.release(), text(reason));
    };
}

} // namespace culvert
