#include "io/log_file.hpp"

#include <fmt/chrono.h>
#include <spdlog/details/file_helper.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>

#include <fnmatch.h>

#include <filesystem>

namespace culvert::log {
namespace {

namespace fs = std::filesystem;
using std::chrono::system_clock;

std::string day_of(system_clock::time_point moment) {
    return fmt::format("{:%F}", fmt::localtime(system_clock::to_time_t(moment)));
}

class rotating_file final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    rotating_file(fs::path path, std::uint16_t days_kept)
        : path_(std::move(path)), kept_(days_kept) {
        file_.open(path_);
        day_ = day_of(std::chrono::file_clock::to_sys(fs::last_write_time(path_)));
    }

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        if (const auto today = day_of(message.time); today > day_) {
            rotate(std::exchange(day_, today), day_of(message.time - kept_));
        }
        spdlog::memory_buf_t line;
        formatter_->format(message, line);
        file_.write(line);
    }

    void flush_() override { file_.flush(); }

    /// Logging goes on in the same file if it cannot be moved, or is one such as /dev/stdout.
    void rotate(const std::string& ended_day, const std::string& oldest_kept) {
        std::error_code problem;
        if (!fs::is_regular_file(fs::symlink_status(path_, problem)) ||
            fs::exists(name_for(ended_day), problem)) {
            return;
        }
        fs::rename(path_, name_for(ended_day), problem);
        file_.open(path_);
        const auto day_starts = path_.stem().native().size() + 1;
        for (const auto& entry :
             fs::directory_iterator(fs::absolute(path_).parent_path(), problem)) {
            const auto name = entry.path().filename().native();
            const auto day = name.substr(std::min(day_starts, name.size()), oldest_kept.size());
            if (::fnmatch("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", day.c_str(), 0) == 0 &&
                name == name_for(day).filename() && day < oldest_kept) {
                fs::remove(entry, problem);
            }
        }
    }

    [[nodiscard]] fs::path name_for(const std::string& day) const {
        return fs::path(path_).replace_extension(day + path_.extension().native());
    }

    fs::path path_;
    std::chrono::days kept_;
    std::string day_;
    spdlog::details::file_helper file_;
};

} // namespace

spdlog::sink_ptr make_file_sink(const std::string& path, std::uint16_t days_kept) {
    return std::make_shared<rotating_file>(path, days_kept);
}

} // namespace culvert::log
