// Turns a failed system call into an exception: any error spoils a measurement, so none is handled.
#pragma once

#include <cerrno>
#include <concepts>
#include <system_error>

namespace culvert::load {

template <std::signed_integral Result>
Result checked(Result result, const char* call) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), call);
    }
    return result;
}

} // namespace culvert::load
