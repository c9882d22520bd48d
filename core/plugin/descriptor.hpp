// An open file, and failures of the calls on it. Plugins are read without the loops of io/.
#pragma once

#include <culvert/base.hpp>

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace culvert::plugin {

/// Throws `failure` as "`what`: the system's words for `code`".
[[noreturn]] inline void fail_with(const char* what, int code = errno) {
    throw failure(std::string(what) + ": " + std::generic_category().message(code));
}

class descriptor : pinned {
public:
    /// Takes what a call returned, and throws if that failed.
    descriptor(int number, const char* what_failed) : number_(number) {
        if (number < 0) {
            fail_with(what_failed);
        }
    }

    ~descriptor() { close(number_); }

    [[nodiscard]] int get() const { return number_; }

private:
    int number_;
};

} // namespace culvert::plugin
