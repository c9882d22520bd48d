#include "plugin/inventory.hpp"

#include "plugin/module.hpp"
#include "plugin/retired.hpp"

namespace culvert::plugin {

std::vector<plugin_info> describe(const catalog& current) {
    std::vector<plugin_info> described;
    for (const auto& listed : current.modules()) {
        described.emplace_back(listed->info()).path = current.path_of(*listed);
    }
    std::ranges::move(describe_retired(), std::back_inserter(described));
    return described;
}

} // namespace culvert::plugin
