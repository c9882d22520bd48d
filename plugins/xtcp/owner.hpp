// The two halves of an xtcp proxy. A work connection either has a user, whom the server relays, or
// is a call to punch.
#pragma once

#include "attempt.hpp"

#include <culvert/threads.hpp>

namespace xtcp {

/// The table in which the broker finds proxies.
inline constexpr std::string_view proxy_table = "xtcp";

class owner_entry {
public:
    owner_entry(culvert::entry host, culvert::value proxy, culvert::value config);

private:
    culvert::handle for_broker_;
    culvert::handle for_relaying_; ///< frpc would take a user for a call.
};

class owner_service : culvert::pinned {
public:
    owner_service(culvert::service host, culvert::value proxy);

    void serve(culvert::stream work, const culvert::endpoints& user);

private:
    class direct_path;

    culvert::service host_;
    settings settings_;
    culvert_thread* home_ = culvert::host_threads().current(); ///< Where the session is.
    std::size_t punching_ = 0;                                 ///< Only for use there.
};

} // namespace xtcp
