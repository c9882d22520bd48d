#include "io/splicer.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace culvert::io {
namespace {

constexpr int pipe_capacity = 1 << 20;
constexpr std::size_t spare_pipes_kept = 2;

using owned_pipe = std::unique_ptr<splicer::kernel_pipe>;

thread_local std::vector<owned_pipe> spare_pipes;

owned_pipe borrow_pipe() {
    if (!spare_pipes.empty()) {
        auto spare = std::move(spare_pipes.back());
        spare_pipes.pop_back();
        return spare;
    }
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
        return nullptr;
    }
    ::fcntl(ends[0], F_SETPIPE_SZ, pipe_capacity); // Refused past the user's quota, which is fine.
    return std::make_unique<splicer::kernel_pipe>(
        splicer::kernel_pipe{descriptor(ends[0]), descriptor(ends[1])});
}

} // namespace

std::optional<status> splicer::move(socket& from, socket& to) {
    if (!pipe_) {
        pipe_ = borrow_pipe();
        if (!pipe_) {
            return std::nullopt;
        }
        held_ = from.splice_to(pipe_->in.get(), pipe_capacity);
    }
    std::optional<status> result;
    if (held_ > 0) {
        result = to.splice_from(pipe_->out.get(), held_);
        held_ -= count_of(*result);
    }
    if (held_ == 0) {
        auto drained = std::move(pipe_);
        if (spare_pipes.size() < spare_pipes_kept) {
            spare_pipes.push_back(std::move(drained));
        }
    }
    return result;
}

} // namespace culvert::io
