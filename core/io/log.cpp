#include "io/log.hpp"

#include "io/log_file.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

namespace culvert::log {
namespace {

static_assert(CULVERT_TRACE == SPDLOG_LEVEL_TRACE && CULVERT_ERROR == SPDLOG_LEVEL_ERROR);

spdlog::level::level_enum to_spdlog(culvert_level level) {
    return static_cast<spdlog::level::level_enum>(std::min<culvert_level>(level, CULVERT_ERROR));
}

spdlog::sink_ptr make_sink(const options& chosen) {
    if (chosen.to == "console") {
        return std::make_shared<spdlog::sinks::ansicolor_stdout_sink_st>(
            chosen.colour ? spdlog::color_mode::automatic : spdlog::color_mode::never);
    }
    return make_file_sink(chosen.to, chosen.max_days);
}

std::unique_ptr<spdlog::logger> make_logger(const options& chosen) {
    auto made = std::make_unique<spdlog::logger>("", make_sink(chosen));
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e [%^%L%$] %v");
    made->set_level(spdlog::level::trace);
    made->flush_on(spdlog::level::trace);
    return made;
}

std::atomic<spdlog::level::level_enum> least_level = spdlog::level::info;
std::mutex logger_lock;

std::unique_ptr<spdlog::logger>& logger() {
    static auto instance = make_logger({.to = "console"});
    return instance;
}

std::string escaped(std::string_view message) {
    std::string safe;
    unsigned char previous = 0;
    for (const char character : message) {
        const auto byte = static_cast<unsigned char>(character);
        if (previous == 0xc2 && byte >= 0x80 && byte < 0xa0) { // UTF-8 for a C1 control.
            safe.pop_back();
            safe += fmt::format("\\u{:04x}", byte);
        } else if (byte < ' ' || byte == 0x7f) {
            safe += fmt::format("\\x{:02x}", byte);
        } else {
            safe += character;
        }
        previous = byte;
    }
    return safe;
}

} // namespace

void configure(const options& chosen) {
    auto made = make_logger(chosen);
    const std::scoped_lock guard(logger_lock);
    logger().swap(made);
    least_level = spdlog::level::from_str(chosen.level);
}

void print_plain(std::string_view message) {
    fmt::print("{}\n", escaped(message));
}

bool enabled(culvert_level level) noexcept {
    return to_spdlog(level) >= least_level.load(std::memory_order_relaxed);
}

void write(culvert_level level, std::string_view message) noexcept {
    if (enabled(level)) {
        const auto line = escaped(message);
        const std::scoped_lock guard(logger_lock);
        logger()->log(to_spdlog(level), line);
    }
}

} // namespace culvert::log
