// The harness's line to this process: one-letter commands on standard input, lines on standard
// output. The end of the input ends the process, so it cannot outlive the harness.
#pragma once

#include "event_loop.hpp"
#include "role.hpp"

#include <string_view>

namespace culvert::load {

void announce(std::string_view line);

class console final : public watcher {
public:
    console(event_loop& loop, role& subject);

private:
    void on_ready(std::uint32_t events) override;
    void report_work() const;

    event_loop& loop_;
    role& subject_;
};

} // namespace culvert::load
