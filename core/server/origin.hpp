// What is known about a client's connection before it says anything.
#pragma once

#include <culvert/address.hpp>

#include <cstdint>
#include <string>

namespace culvert::server {

struct origin {
    std::uint64_t serial = 0; ///< Later connections have higher ones.
    address peer{};
    bool forwarded = false; ///< `peer` is a go-between, and the client may be anywhere.
    bool multiplexed = false;
    std::string certificate;
    std::string binding; ///< Only if ALPN shows that the client is a Culvert.
};

} // namespace culvert::server
