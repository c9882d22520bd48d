// Providing a command: a class whose constructor may throw to complain of its arguments.
//
//     Command(std::vector<std::string> words, value config, exit_handler exit);
#pragma once

#include <culvert/abi/command.h>
#include <culvert/plugin.hpp>
#include <culvert/value.hpp>

#include <functional>
#include <span>

namespace culvert {

using exit_handler = std::function<void(int code, std::string_view output)>;

template <class Command>
provision command_type(std::string_view name) noexcept {
    static constexpr culvert_command table{
        .size = sizeof(culvert_command),
        .start =
            [](const culvert_text* words, std::size_t count, const culvert_value* config,
               culvert_on_exit finish, void* context, culvert_error* error) noexcept {
                return guarded(error, [&] {
                    std::vector<std::string> all;
                    for (const auto word : std::span(words, count)) {
                        all.emplace_back(view(word));
                    }
                    const exit_handler exit = [=](int code, std::string_view output) {
                        finish(context, code, text(output));
                    };
                    return box<Command>(std::move(all), value(config), exit).release();
                });
            },
    };
    return {CULVERT_COMMAND_ID, name, &table};
}

} // namespace culvert
