// One end of the tunnel, server or client, as the program that runs it sees it.
#pragma once

#include <culvert/base.hpp>

namespace culvert::session {

class end : pinned {
public:
    end() = default;
    virtual ~end() = default;

    /// Stops taking users, and closes each connection when nothing depends on it any more.
    virtual void drain() = 0;

    /// Logs the counters of every proxy.
    virtual void report_traffic() = 0;
};

} // namespace culvert::session
