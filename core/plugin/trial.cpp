#include "plugin/trial.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstring>
#include <optional>

namespace culvert::plugin {
namespace {

constexpr const char* no_trial = "cannot be tried in a child process";

void require_spawn_step(int code) {
    if (code != 0) {
        fail_with(no_trial, code);
    }
}

pid_t spawn_trial(const std::string& program, int copy, int answers) {
    posix_spawn_file_actions_t files;
    require_spawn_step(posix_spawn_file_actions_init(&files));
    const on_exit free_files([&] { posix_spawn_file_actions_destroy(&files); });
    require_spawn_step(posix_spawn_file_actions_adddup2(&files, answers, STDOUT_FILENO));
    require_spawn_step(posix_spawn_file_actions_adddup2(&files, copy, trial_descriptor));
    require_spawn_step(posix_spawn_file_actions_addclosefrom_np(&files, trial_descriptor + 1));
    for (const int unused : {STDIN_FILENO, STDERR_FILENO}) {
        require_spawn_step(
            posix_spawn_file_actions_addopen(&files, unused, "/dev/null", O_RDWR, 0));
    }

    posix_spawnattr_t attributes;
    require_spawn_step(posix_spawnattr_init(&attributes));
    const on_exit free_attributes([&] { posix_spawnattr_destroy(&attributes); });
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    // Under the name frps or frpc, the program would have no such command.
    std::array<std::string, 3> words{"culvert", "plugins", "try"};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data()};
    pid_t child = 0;
    require_spawn_step(
        posix_spawn(&child, program.c_str(), &files, &attributes, arguments.data(), environ));
    return child;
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

/// A child that is already dying keeps its own status.
int end_child(pid_t child) {
    kill(child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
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
    const pid_t child = spawn_trial(program, copy.number(), descriptor(ends[1]).get());
    const std::optional<std::string> answer = await_answer(answers);
    const int status = end_child(child);
    if (!answer) {
        throw failure(fmt::format("hangs while loading: timed out after {} s", trial_seconds));
    }
    if (*answer != trial_passed) {
        throw failure(answer->empty() ? cause_of_death(status) : *answer);
    }
}

} // namespace culvert::plugin
