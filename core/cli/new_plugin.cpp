// A template is a working plugin called "newtype", and that word stands only in texts, never in
// an identifier. So a copy with the word replaced is valid for any name.

#include "cli/new_plugin.hpp"

#include <culvert/base.hpp>

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace culvert::cli {
namespace {

constexpr std::string_view template_name = "newtype";

/// Cargo spells a library's name with underscores for hyphens.
constexpr std::string_view template_library = "libnewtype";

void check_plugin_name(const std::string& name) {
    constexpr std::size_t longest = 32;
    if (name.empty() || name.size() > longest || name.front() < 'a' || name.front() > 'z' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
        throw failure(fmt::format("a plugin's name has up to {} lower-case letters, digits, "
                                  "hyphens and underscores, and starts with a letter",
                                  longest));
    }
}

std::string rust_library_of(std::string name) {
    std::ranges::replace(name, '-', '_');
    return "lib" + name;
}

std::string renamed(std::string_view source, const std::string& name) {
    std::string result;
    while (!source.empty()) {
        if (source.starts_with(template_library)) {
            result += rust_library_of(name);
            source.remove_prefix(template_library.size());
        } else if (source.starts_with(template_name)) {
            result += name;
            source.remove_prefix(template_name.size());
        } else {
            result += source.front();
            source.remove_prefix(1);
        }
    }
    return result;
}

void copy_template(const std::filesystem::path& from, const std::filesystem::path& to,
                   const std::string& name) {
    for (const auto& found : std::filesystem::directory_iterator(from)) {
        const auto target = to / found.path().filename();
        if (found.is_directory()) {
            std::filesystem::create_directory(target);
            copy_template(found.path(), target, name);
            continue;
        }
        std::ostringstream source;
        source << std::ifstream(found.path()).rdbuf();
        if (!source || !(std::ofstream(target) << renamed(source.view(), name) << std::flush)) {
            throw failure(
                fmt::format("cannot copy {} to {}", found.path().string(), target.string()));
        }
    }
}

void print_next_commands(const std::string& name, const std::string& language,
                         const std::filesystem::path& prefix) {
    fmt::print("Wrote {0}/, with the proxy type \"{0}\". Build and test it:\n\n", name);
    if (language == "rust") {
        fmt::print("    cargo build --release --manifest-path {0}/Cargo.toml\n"
                   "    cargo test --manifest-path {0}/Cargo.toml\n"
                   "    install -D -m 644 {0}/target/release/{1}.so plugins/{0}.so\n",
                   name, rust_library_of(name));
    } else {
        fmt::print("    cmake -S {0} -B {0}/build -DCMAKE_PREFIX_PATH='{1}'\n"
                   "    cmake --build {0}/build\n"
                   "    ctest --test-dir {0}/build --output-on-failure\n"
                   "    install -D -m 644 {0}/build/{0}.so plugins/{0}.so\n",
                   name, prefix.string());
    }
    fmt::print("\nThen name that folder in pluginDirs on both ends, and reload them.\n");
}

} // namespace

int new_plugin(const std::string& name, const std::string& language) {
    check_plugin_name(name);
    if (language != "c" && language != "cpp" && language != "rust") {
        throw failure("the language is one of c, cpp and rust");
    }
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    const auto source = prefix / "share/culvert/templates" / language;
    if (!std::filesystem::is_directory(source)) {
        throw failure("the template is not installed: " + source.string());
    }
    if (std::error_code error; !std::filesystem::create_directory(name, error)) {
        throw failure(!error || error == std::errc::file_exists
                          ? name + " already exists"
                          : fmt::format("cannot create {}: {}", name, error.message()));
    }
    try {
        copy_template(source, name, name);
    } catch (const std::exception&) {
        std::filesystem::remove_all(name);
        throw;
    }
    print_next_commands(name, language, prefix);
    return 0;
}

} // namespace culvert::cli
