#include "io/threads_table.hpp"

#include "io/hand_over.hpp"
#include "io/loop_pool.hpp"

namespace culvert::io {
namespace {

culvert_thread* as_thread(loop& which) noexcept {
    return reinterpret_cast<culvert_thread*>(&which);
}

loop& as_loop(culvert_thread* which) noexcept {
    return *reinterpret_cast<loop*>(which);
}

} // namespace

const culvert_threads& threads_table() noexcept {
    static constexpr culvert_threads table{
        .size = sizeof(culvert_threads),
        .current = []() noexcept { return as_thread(loop::current()); },
        .next = []() noexcept { return as_thread(loop_pool::next_or_current()); },
        .post = [](culvert_thread* there, culvert_callback work,
                   void* context) noexcept { as_loop(there).post(callback<>{work, context}); },
        .send_stream =
            [](culvert_thread* there, culvert_stream* moving, culvert_on_stream on_arrival,
               void* context) noexcept {
                hand_over(stream(moving), as_loop(there), as_handler(on_arrival, context));
            },
    };
    return table;
}

} // namespace culvert::io
