// What all connections of one proxy share on their way through this end: its layers, its
// bandwidth limit and its counters. Connections keep it alive after the proxy is gone.
#pragma once

#include "io/relay.hpp"
#include "io/throttle.hpp"
#include "session/setup.hpp"

namespace culvert::session {

/// Any loop may use it.
class proxy_path : pinned {
public:
    /// `tools` outlives all relays. `label` starts this proxy's log lines.
    proxy_path(culvert_side side, const current_setup& tools, value proxy, std::string label);

    /// Turns a work connection, just past StartWorkConn, into one of plain bytes, with the
    /// layers that are in force now. Throws `failure`.
    [[nodiscard]] stream open(stream work, std::string_view secret) const {
        return open(std::move(work), secret, layers_);
    }

    /// The same with the layers that the bits of a leg (abi/visitor.h) name.
    [[nodiscard]] stream open(stream work, std::string_view secret, std::uint32_t bits) const;

    /// The bits for the layers that its own keys ask for.
    [[nodiscard]] std::uint32_t layers() const noexcept { return layers_; }

    [[nodiscard]] const std::string& label() const noexcept { return label_; }
    [[nodiscard]] const std::shared_ptr<io::traffic>& counters() const noexcept {
        return counters_;
    }

    /// The counters that the proxy's plugin names.
    void count(std::string_view counter, std::uint64_t by) const;
    [[nodiscard]] std::map<std::string, std::uint64_t> named_counts() const;

    /// Logs the counters, with "in" for what users sent.
    void report_traffic() const;

private:
    culvert_side side_;
    const current_setup* tools_;
    std::string label_;
    std::uint32_t layers_;
    std::shared_ptr<io::token_bucket> bucket_;
    std::shared_ptr<io::traffic> counters_ = std::make_shared<io::traffic>();
    mutable std::mutex counts_lock_;
    mutable std::map<std::string, std::uint64_t, std::less<>> named_counts_;
};

/// Adds the layers that the bits of a leg name. Throws `failure`.
[[nodiscard]] stream with_layers(const current_setup& tools, stream lower, std::string_view secret,
                                 std::uint32_t bits);

[[nodiscard]] io::tunnel_end end_of_leg(std::uint32_t bits) noexcept;

/// The plugins that the definition of a proxy, or of a visitor, calls for: its type first.
[[nodiscard]] std::vector<const plugin::provision*> proxy_parts(const plugin::catalog& plugins,
                                                                value proxy);
[[nodiscard]] std::vector<const plugin::provision*> visitor_parts(const plugin::catalog& plugins,
                                                                  value definition);

} // namespace culvert::session
