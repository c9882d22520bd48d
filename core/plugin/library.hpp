// A plugin's code in memory, loaded from its private copy.
//
// The loader knows a library by its path, and the path of a copy is its descriptor's number. So a
// library keeps its copy open for as long as it is mapped: another copy with that number would be
// answered with this one's code.
#pragma once

#include "plugin/catalog.hpp"
#include "plugin/private_copy.hpp"

#include <boost/dll/shared_library.hpp>

namespace culvert::plugin {

/// Call `unload`, and destroy the library only if that succeeds. retired.hpp does so.
class library : pinned {
public:
    /// Runs the library's constructors. Throws `failure` with the cause.
    explicit library(std::shared_ptr<const private_copy> copy);

    /// Calls the entry point. Throws `failure` with the cause.
    void enter(const culvert_host& host);

    /// After `enter`. Throws `failure` if the table is missing or too small.
    [[nodiscard]] const void* table(const provision& provided, std::size_t least_size) const;

    /// Whether none of its loose objects is alive.
    [[nodiscard]] bool is_idle() const;

    /// False if the library stays mapped, as it does for a `thread_local` with a destructor.
    [[nodiscard]] bool unload();

private:
    std::shared_ptr<const private_copy> copy_;
    boost::dll::shared_library code_;
    const culvert_plugin* plugin_ = nullptr;
};

/// Throws `failure` as: its table for culvert.proxy/1 "tcp" `fault`.
[[noreturn]] void refuse_table(const provision& provided, std::string_view fault);

} // namespace culvert::plugin
