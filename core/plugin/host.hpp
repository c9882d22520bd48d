// The host's side of the ABI. `culvert::host()` serves its tables; these are the two objects
// behind the proxy table, which the server and the client derive from.
#pragma once

#include <culvert/proxy.hpp>

/// abi/proxy.h describes each call.
struct culvert_entry : culvert::pinned {
    virtual culvert::public_port listen(std::uint16_t port, culvert::stream_handler on_user) = 0;
    virtual culvert::handle listen_shared(std::uint16_t port, std::string_view name,
                                          culvert_router router,
                                          culvert::stream_handler on_user) = 0;
    virtual void announce(std::string_view address) = 0;
    virtual void forward_user(culvert::stream user) = 0;
    virtual culvert::handle request_work(const culvert::endpoints& user,
                                         culvert::outcome_handler on_work) = 0;

protected:
    ~culvert_entry() = default;
};

struct culvert_service : culvert::pinned {
    virtual void forward_work(culvert::stream work, const culvert::endpoints& user) = 0;

protected:
    ~culvert_service() = default;
};
