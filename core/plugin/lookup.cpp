#include "plugin/lookup.hpp"

#include "io/loop.hpp"

#include <fmt/core.h>

#include <mutex>

namespace culvert::plugin {
namespace {

std::mutex offer_lock;
std::weak_ptr<const catalog> offered_catalog;

struct finding {
    provision provided; ///< Keeps the plugin loaded.
    const void* table = nullptr;
    std::string failure;
};

finding find_offered(std::string_view interface_id, std::string_view name) {
    const std::scoped_lock guard(offer_lock);
    const auto in_force = offered_catalog.lock();
    if (const auto* provided = in_force ? in_force->find(interface_id, name) : nullptr) {
        return {.provided = *provided};
    }
    return {.failure = fmt::format("no plugin provides {} as {}", name, interface_id)};
}

void load_found(finding& found) {
    try {
        if (found.provided.owner) {
            found.table = &found.provided.table<std::uint32_t>(); // All tables start with a size.
        }
    } catch (const failure& cause) {
        found.failure = cause.what();
    }
}

culvert_handle* start_finding(const char* interface_id, culvert_text name,
                              culvert_on_found on_found, void* context) noexcept {
    const auto found = std::make_shared<finding>(find_offered(interface_id, view(name)));
    // The job shares `found`, so the handle needs a count of its own to be missed by.
    auto held = std::make_shared<std::shared_ptr<finding>>(found);
    io::loop::current().offload([found] { load_found(*found); },
                                [=, still = std::weak_ptr(held)] {
                                    if (!still.expired()) {
                                        on_found(context, found->table, text(found->failure));
                                    }
                                });
    return box<std::shared_ptr<void>>(std::move(held)).release();
}

} // namespace

void offer_for_lookup(const std::shared_ptr<const catalog>& in_force) {
    const std::scoped_lock guard(offer_lock);
    offered_catalog = in_force;
}

const culvert_lookup& lookup_table() noexcept {
    static constexpr culvert_lookup table{.size = sizeof(culvert_lookup), .find = start_finding};
    return table;
}

} // namespace culvert::plugin
