#include "plugin/retired.hpp"

#include "plugin/library.hpp"

#include <list>
#include <mutex>

namespace culvert::plugin {
namespace {

enum class retirement : std::uint8_t { waiting, handed_out, pinned };

struct retiree {
    std::unique_ptr<library> code;
    plugin_info info;
    retirement stage = retirement::waiting;
};

struct retirees {
    std::mutex mutex;
    std::list<retiree> all;
};

/// Never destroyed: streams point into a plugin's code until the process is gone.
retirees& the_retired() {
    static auto& list = *new retirees;
    return list;
}

/// Runs the library's destructors outside the lock, which loops take too.
void unload_retiree(retiree* leaving) {
    const bool is_idle = leaving->code->is_idle();
    const bool is_gone = is_idle && leaving->code->unload();

    retirees& retired = the_retired();
    const std::scoped_lock lock(retired.mutex);
    if (is_gone) {
        retired.all.remove_if([&](const retiree& listed) { return &listed == leaving; });
    } else {
        leaving->stage = is_idle ? retirement::pinned : retirement::waiting;
    }
}

} // namespace

bool has_retired() {
    retirees& retired = the_retired();
    const std::scoped_lock lock(retired.mutex);
    return std::ranges::any_of(
        retired.all, [](const retiree& listed) { return listed.stage != retirement::pinned; });
}

std::vector<std::shared_ptr<void>> idle_retired() {
    std::vector<std::shared_ptr<void>> idle;
    retirees& retired = the_retired();
    const std::scoped_lock lock(retired.mutex);
    for (retiree& listed : retired.all) {
        if (listed.stage == retirement::waiting && listed.code->is_idle()) {
            listed.stage = retirement::handed_out;
            idle.emplace_back(&listed, unload_retiree);
        }
    }
    return idle;
}

std::vector<plugin_info> describe_retired() {
    std::vector<plugin_info> described;
    retirees& retired = the_retired();
    const std::scoped_lock lock(retired.mutex);
    for (const retiree& listed : retired.all) {
        described.emplace_back(listed.info).state =
            listed.stage == retirement::pinned ? "pinned" : "retiring";
    }
    return described;
}

void retire(std::unique_ptr<library> code, plugin_info info) {
    retirees& retired = the_retired();
    const std::scoped_lock lock(retired.mutex);
    retired.all.push_back({std::move(code), std::move(info)});
}

} // namespace culvert::plugin
