// Failures of system calls, as exceptions.
#pragma once

#include <culvert/base.hpp>
#include <culvert/descriptor.hpp>

#include <cerrno>
#include <system_error>

namespace culvert::plugin {

/// Throws `failure` as "`what`: the system's words for `code`".
[[noreturn]] inline void fail_with(const char* what, int code = errno) {
    throw failure(std::string(what) + ": " + std::generic_category().message(code));
}

/// Takes what a call returned, and throws if that failed.
[[nodiscard]] inline descriptor opened(int number, const char* what_failed) {
    if (number < 0) {
        fail_with(what_failed);
    }
    return descriptor(number);
}

} // namespace culvert::plugin
