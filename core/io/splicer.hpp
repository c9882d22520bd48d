// Moves bytes between two sockets through a kernel pipe, without copying them. Linux only.
#pragma once

#include "io/socket.hpp"

namespace culvert::io {

/// Borrows a pipe from the thread's few, and holds it only while bytes are in it.
class splicer {
public:
    /// Takes bytes from `from` unless some are held, and passes them to `to`. Returns how many
    /// went out, or nothing if there were none, or no pipe.
    [[nodiscard]] std::optional<status> move(socket& from, socket& to);

    struct kernel_pipe {
        descriptor out;
        descriptor in;
    };

private:
    std::unique_ptr<kernel_pipe> pipe_;
    std::size_t held_ = 0;
};

} // namespace culvert::io
