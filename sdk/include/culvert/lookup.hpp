// Using what another plugin provides. abi/lookup.h has the contract.
#pragma once

#include <culvert/abi/lookup.h>
#include <culvert/base.hpp>

#include <functional>

namespace culvert {

/// Calls `on_found` with the table or, when that is null, the reason. The result keeps it valid.
template <class Table>
[[nodiscard]] handle look_up(const char* interface_id, std::string_view name,
                             std::function<void(const Table*, std::string_view)> on_found) {
    struct search {
        std::function<void(const Table*, std::string_view)> handler;
        handle operation;
    };
    auto owner = box<search>(search{std::move(on_found), nullptr});
    auto& state = unbox<search>(owner.get());
    const auto deliver = [](void* context, const void* found, culvert_text reason) noexcept {
        // Moved out, because the handler may release the handle that holds it.
        const auto call = std::move(static_cast<search*>(context)->handler);
        const auto* table = static_cast<const Table*>(found);
        if (table != nullptr && table->size < sizeof(Table)) {
            call(nullptr, "the plugin that provides it is too old");
        } else {
            call(table, view(reason));
        }
    };
    const auto& lookup = host_table<culvert_lookup>(CULVERT_LOOKUP_ID);
    state.operation.reset(lookup.find(interface_id, text(name), deliver, &state));
    return owner;
}

} // namespace culvert
