#include <culvert/descriptor.hpp>
#include <culvert/source.hpp>

#include <poll.h>

#include <array>
#include <thread>

namespace culvert {
namespace {

using moment = std::chrono::steady_clock::time_point;

constexpr std::chrono::milliseconds exit_poll_interval{2};

void require_call(bool succeeded) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category());
    }
}

int milliseconds_until(moment deadline) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) {
        throw failure("it takes too long");
    }
    return static_cast<int>(left.count());
}

/// `input` does not block, as a file may be a pipe too.
std::string read_to_end(const descriptor& input, moment deadline) {
    std::string whole;
    std::array<char, 4096> block{};
    while (const auto count = ::read(input.get(), block.data(), block.size())) {
        if (count < 0) {
            require_call(errno == EAGAIN || errno == EINTR);
            pollfd watched{.fd = input.get(), .events = POLLIN};
            ::poll(&watched, 1, milliseconds_until(deadline));
            continue;
        }
        whole.append(block.data(), static_cast<std::size_t>(count));
        if (whole.size() > source::size_limit_kib * 1024) {
            throw failure("it yields more than " + std::to_string(source::size_limit_kib) + " KiB");
        }
    }
    return whole;
}

std::string content_of(const std::string& path, moment deadline) {
    const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    require_call(static_cast<bool>(file));
    return read_to_end(file, deadline);
}

std::string output_of(child_options command, moment deadline) {
    std::array ends{-1, -1};
    require_call(::pipe2(ends.data(), O_CLOEXEC) == 0);
    const descriptor ours(ends[0]);
    descriptor theirs(ends[1]);
    require_call(::fcntl(ours.get(), F_SETFL, O_NONBLOCK) == 0);
    command.output = theirs.get();
    child running(std::move(command));
    theirs = {};

    auto output = read_to_end(ours, deadline);
    while (!running.has_exited() && milliseconds_until(deadline) > 0) {
        std::this_thread::sleep_for(exit_poll_interval);
    }
    if (const int status = running.end(); status != 0) {
        throw failure(WIFSIGNALED(status)
                          ? "it was ended by signal " + std::to_string(WTERMSIG(status))
                          : "it exited with status " + std::to_string(WEXITSTATUS(status)));
    }
    return output;
}

std::string secret_in(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    constexpr std::string_view space = " \t\r\n\v\f";
    if (text.find('\0') != std::string_view::npos) {
        throw failure("it yields a NUL, as UTF-16 does; expected UTF-8 text");
    }
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    const auto first = text.find_first_not_of(space);
    if (first == std::string_view::npos) {
        throw failure("it yields nothing");
    }
    return std::string(text.substr(first, text.find_last_not_of(space) + 1 - first));
}

} // namespace

source::source(value key)
    : path_(key["file"]["path"].text()), command_{.program = key["exec"]["command"].text()} {
    command_.words.push_back(command_.program);
    for (const auto argument : key["exec"]["args"].elements()) {
        command_.words.push_back(argument.text());
    }
    for (const auto variable : key["exec"]["env"].elements()) {
        command_.variables.push_back(variable["name"].text() + '=' + variable["value"].text());
    }
}

std::string source::read(std::chrono::milliseconds patience) const {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    try {
        return secret_in(path_.empty() ? output_of(command_, deadline)
                                       : content_of(path_, deadline));
    } catch (const std::runtime_error& cause) {
        throw failure(std::string(path_.empty() ? "the command" : "the file") +
                      " cannot be used: " + cause.what());
    }
}

} // namespace culvert
