// A secret that a file or a command yields: the value of a key with the note `x-source`. Link
// culvert::source.
#pragma once

#include <culvert/child.hpp>
#include <culvert/value.hpp>

#include <chrono>

namespace culvert {

class source {
public:
    static constexpr std::size_t size_limit_kib = 64;
    static constexpr std::chrono::seconds usual_patience{10};

    /// The host has seen to it that a command is allowed.
    explicit source(value key);

    /// The text, without a byte-order mark or white space around it, and never empty. It blocks,
    /// and any thread may call it. Throws `failure`, whose message quotes nothing that was read.
    [[nodiscard]] std::string read(std::chrono::milliseconds patience = usual_patience) const;

private:
    std::string path_; ///< Empty for a command.
    child_options command_;
};

} // namespace culvert
