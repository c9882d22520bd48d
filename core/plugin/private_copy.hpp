// A plugin's file, copied into sealed memory. What is checked, tried and loaded is then the same
// bytes, whatever happens to the file: overwriting a mapped one would kill the process.
#pragma once

#include "plugin/system_calls.hpp"

namespace culvert::plugin {

class private_copy {
public:
    static constexpr std::string_view path_prefix = "/proc/self/fd/";

    /// Throws `failure` with the cause, also if other users could have written the file.
    explicit private_copy(const std::string& path);

    /// Takes over the copy that a trial's child inherits.
    explicit private_copy(int inherited);

    [[nodiscard]] int number() const { return memory_.get(); }

    /// Opens the copy. No other copy has this path for as long as this one lives.
    [[nodiscard]] std::string path() const;

    [[nodiscard]] bool has_same_bytes(const private_copy& other) const;

private:
    descriptor memory_;
};

} // namespace culvert::plugin
