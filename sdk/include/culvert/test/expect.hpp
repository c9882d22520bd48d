// Enough of a test framework that a plugin's tests need no other. The test host works with any.
#pragma once

#include <culvert/base.hpp>

#include <iostream>
#include <source_location>
#include <sstream>

namespace culvert::test {

/// Ends the test if `holds` is false.
inline void expect(bool holds, const std::string& complaint = "the expectation does not hold",
                   std::source_location where = std::source_location::current()) {
    if (!holds) {
        throw std::logic_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                               ": " + complaint);
    }
}

template <class T>
void expect_equal(const T& found, const std::type_identity_t<T>& expected,
                  std::source_location where = std::source_location::current()) {
    std::ostringstream complaint;
    complaint << "expected '" << expected << "', found '" << found << "'";
    expect(found == expected, complaint.str(), where);
}

/// The message of the `failure` that `attempt` throws; empty if it throws none.
template <class Attempt>
[[nodiscard]] std::string failure_of(Attempt attempt) {
    try {
        static_cast<void>(attempt());
        return {};
    } catch (const failure& thrown) {
        return thrown.what();
    }
}

/// Runs each test, prints those that fail, and returns the exit status.
[[nodiscard]] inline int run(std::initializer_list<void (*)()> tests) noexcept {
    std::size_t number = 0;
    std::size_t passed = 0;
    for (const auto test : tests) {
        ++number;
        try {
            test();
            ++passed;
        } catch (const std::exception& thrown) {
            std::cout << "test " << number << " failed: " << thrown.what() << '\n';
        }
    }
    std::cout << passed << " of " << tests.size() << " tests passed\n";
    return passed == tests.size() ? 0 : 1;
}

} // namespace culvert::test
