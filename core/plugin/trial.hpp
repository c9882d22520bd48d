// Loads a plugin in a fresh child process first, where a crash, an exit or a hang does no harm.
//
// The child gets the private copy on descriptor 3, and answers on its standard output with one
// line: that the plugin passed, or why not.
#pragma once

#include "plugin/private_copy.hpp"

namespace culvert::plugin {

inline constexpr int trial_descriptor = 3;
inline constexpr unsigned trial_seconds = 5;
inline constexpr std::string_view trial_passed = "passed";

/// Runs `program plugins try`, and waits for it. Throws `failure` with the cause.
void try_in_child(const std::string& program, const private_copy& copy);

/// The child's side. It ends the process.
[[noreturn]] void answer_trial(const culvert_host& host);

} // namespace culvert::plugin
