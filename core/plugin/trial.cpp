#include "plugin/trial.hpp"

#include <culvert/child.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <climits>
#include <cstring>
#include <optional>

namespace culvert::plugin {
namespace {

constexpr const char* no_trial = "cannot be tried in a child process";

child start_trial(const std::string& program, int copy, int answers) {
    static_assert(trial_descriptor == child::extra_descriptor);
    try {
        // Under the name frps or frpc, the program would have no such command.
        return child({.program = program,
                      .words = {"culvert", "plugins", "try"},
                      .output = answers,
                      .extra = copy});
    } catch (const std::system_error& cause) {
        fail_with(no_trial, cause.code().value());
    }
}

/// The child's line; empty if it ended without one; nothing if its time ran out.
std::optional<std::string> await_answer(const descriptor& answers) {
    namespace chrono = std::chrono;
    const auto deadline = chrono::steady_clock::now() + chrono::seconds(trial_seconds);
    for (;;) {
        const auto left =
            chrono::ceil<chrono::milliseconds>(deadline - chrono::steady_clock::now());
        if (left.count() <= 0) {
            return std::nullopt;
        }
        pollfd watched{.fd = answers.get(), .events = POLLIN};
        if (poll(&watched, 1, static_cast<int>(left.count())) > 0) {
            break;
        }
    }
    // The child writes once, and so little that the pipe does not split it.
    std::array<char, PIPE_BUF> bytes{};
    const ssize_t count = std::max<ssize_t>(read(answers.get(), bytes.data(), bytes.size()), 0);
    const std::string_view text(bytes.data(), static_cast<std::size_t>(count));
    return std::string(text.substr(0, text.find('\n')));
}

std::string cause_of_death(int status) {
    if (!WIFSIGNALED(status)) {
        return fmt::format("exited while loading, with status {}", WEXITSTATUS(status));
    }
    const char* words = sigdescr_np(WTERMSIG(status));
    return fmt::format("crashed while loading, with signal {} ({})", WTERMSIG(status),
                       words == nullptr ? "unknown" : words);
}

} // namespace

void try_in_child(const std::string& program, const private_copy& copy) {
    std::array ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        fail_with(no_trial);
    }
    const descriptor answers(ends[0]);
    child trial = start_trial(program, copy.number(), descriptor(ends[1]).get());
    const std::optional<std::string> answer = await_answer(answers);
    const int status = trial.end();
    if (!answer) {
        throw failure(fmt::format("hangs while loading: timed out after {} s", trial_seconds));
    }
    if (*answer != trial_passed) {
        throw failure(answer->empty() ? cause_of_death(status) : *answer);
    }
}

} // namespace culvert::plugin
