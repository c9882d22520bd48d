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
    /// `label` starts this proxy's log lines. Throws `failure` if a layer is missing.
    proxy_path(culvert_side side, std::shared_ptr<const setup> tools, value proxy,
               std::string label);

    /// Turns a work connection, just past StartWorkConn, into one of plain bytes.
    [[nodiscard]] stream open(stream work, std::string_view secret) const;

    [[nodiscard]] const std::string& label() const noexcept { return label_; }
    [[nodiscard]] const std::shared_ptr<io::traffic>& counters() const noexcept {
        return counters_;
    }

    /// Logs the counters, with "in" for what users sent.
    void report_traffic() const;

private:
    culvert_side side_;
    std::shared_ptr<const setup> tools_;
    std::string label_;
    const layer* encryption_ = nullptr;
    const layer* compression_ = nullptr;
    std::shared_ptr<io::token_bucket> bucket_;
    std::shared_ptr<io::traffic> counters_ = std::make_shared<io::traffic>();
};

} // namespace culvert::session
