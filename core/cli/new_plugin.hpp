// `culvert plugins new`: starts an outsider's plugin from one of the installed templates.
#pragma once

#include <string>

namespace culvert::cli {

/// Writes the folder `name` in the working directory, and prints what to run next. `language` is
/// c, cpp or rust. Returns the exit status; throws `failure`, and has then left nothing behind.
[[nodiscard]] int new_plugin(const std::string& name, const std::string& language);

} // namespace culvert::cli
