// Starting another program, which inherits none of the host's descriptors or signal settings.
#pragma once

#include <culvert/base.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <vector>

namespace culvert {

struct child_options {
    std::string program;                ///< Looked for in PATH unless it has a slash.
    std::vector<std::string> words;     ///< The name that it sees as its own, then its arguments.
    std::vector<std::string> variables; ///< `NAME=value`, on top of our environment.
    int output = -1;                    ///< Its standard output. The other two are /dev/null.
    int extra = -1;                     ///< If given, its descriptor `extra_descriptor`.
};

/// Owns a process and its process group. Its methods block.
class child : pinned {
public:
    static constexpr int extra_descriptor = 3;

    /// Throws `std::system_error`.
    explicit child(child_options options) {
        posix_spawn_file_actions_t files;
        require(posix_spawn_file_actions_init(&files));
        const on_exit free_files([&] { posix_spawn_file_actions_destroy(&files); });
        lay_out(files, options);

        posix_spawnattr_t attributes;
        require(posix_spawnattr_init(&attributes));
        const on_exit free_attributes([&] { posix_spawnattr_destroy(&attributes); });
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes, &signals);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                  POSIX_SPAWN_SETPGROUP);

        inherit(options.variables);
        require(posix_spawnp(&id_, options.program.c_str(), &files, &attributes,
                             pointers_to(options.words).data(),
                             pointers_to(options.variables).data()));
    }

    ~child() { end(); }

    [[nodiscard]] bool has_exited() noexcept {
        reaped_ = reaped_ || waitpid(id_, &status_, WNOHANG) != 0;
        return reaped_;
    }

    /// Kills the group unless the child has been seen to exit, and returns the status of `waitpid`.
    /// A child that is already dying keeps its own status.
    int end() noexcept {
        if (!std::exchange(reaped_, true)) {
            kill(-id_, SIGKILL);
            while (waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
            }
        }
        return status_;
    }

private:
    static void require(int code) {
        if (code != 0) {
            throw std::system_error(code, std::generic_category());
        }
    }

    static void lay_out(posix_spawn_file_actions_t& files, const child_options& options) {
        require(posix_spawn_file_actions_adddup2(&files, options.output, STDOUT_FILENO));
        int first_closed = extra_descriptor;
        if (options.extra >= 0) {
            require(posix_spawn_file_actions_adddup2(&files, options.extra, first_closed++));
        }
        require(posix_spawn_file_actions_addclosefrom_np(&files, first_closed));
        for (const int unused : {STDIN_FILENO, STDERR_FILENO}) {
            require(posix_spawn_file_actions_addopen(&files, unused, "/dev/null", O_RDWR, 0));
        }
    }

    static void inherit(std::vector<std::string>& variables) {
        for (char* const* entry = environ; *entry != nullptr; ++entry) {
            const std::string_view ours = *entry;
            const auto name = ours.substr(0, ours.find('=') + 1);
            if (std::ranges::none_of(variables,
                                     [&](const auto& set) { return set.starts_with(name); })) {
                variables.emplace_back(ours);
            }
        }
    }

    static std::vector<char*> pointers_to(std::vector<std::string>& texts) {
        std::vector<char*> pointers(texts.size() + 1);
        std::ranges::transform(texts, pointers.begin(), [](auto& each) { return each.data(); });
        return pointers;
    }

    pid_t id_ = 0;
    int status_ = -1;
    bool reaped_ = false;
};

} // namespace culvert
