#include "core/plugin/support.hpp"

#include "plugin/elf.hpp"
#include "plugin/values.hpp"

#include <culvert/abi/proxy.h>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>

const culvert_host& culvert::host() noexcept {
    constexpr auto find = [](const char* id) -> const void* {
        return std::string_view(id) == CULVERT_VALUES_ID ? &plugin::values_table() : nullptr;
    };
    static constexpr culvert_host table{sizeof(culvert_host), find};
    return table;
}

namespace culvert::testing {

namespace fs = std::filesystem;

scratch_folder::scratch_folder() {
    std::string pattern = fs::temp_directory_path() / "culvert-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), pattern);
    }
    path_ = pattern;
}

scratch_folder::~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string scratch_folder::write(const std::string& name, std::string_view content) const {
    const fs::path file = path_ / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    fs::permissions(file, fs::perms::owner_all);
    return file;
}

std::string content_of(const std::string& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

std::string beacon_plugin() {
    return content_of(BEACON_PLUGIN);
}

std::string plugin_with(std::string manifest) {
    const std::string own =
        plugin::read_section(BEACON_PLUGIN, CULVERT_MANIFEST_SECTION, SIZE_MAX).value();
    if (manifest.size() > own.size()) {
        throw std::length_error("the manifest does not fit into the fixture");
    }
    manifest.resize(own.size(), ' ');
    std::string bytes = beacon_plugin();
    return bytes.replace(bytes.find(own), own.size(), manifest);
}

std::string proxy_plugin(const std::string& name, const std::string& definitions,
                         const std::string& version) {
    using nlohmann::json;
    const json type{{"interface", CULVERT_PROXY_ID}, {"name", name}};
    const json manifest{{"name", name},
                        {"version", version},
                        {"abi", CULVERT_ABI_VERSION},
                        {"provides", json::array({type})},
                        {"schema", {{"definitions", json::parse(definitions)}}}};
    return plugin_with(manifest.dump());
}

std::string trial_program() {
    return TRIAL_PROGRAM;
}

std::string failure_of(const std::function<void()>& action) {
    try {
        action();
        return "";
    } catch (const failure& thrown) {
        return thrown.what();
    }
}

} // namespace culvert::testing
