// What is known about a client's connection before it says anything.
#pragma once

#include <culvert/address.hpp>

#include <cstdint>
#include <string>

namespace culvert::server {

struct origin {
    std::uint64_t serial = 0; ///< Later connections have higher ones.
    address peer{};
    bool multiplexed = false;
    bool is_culvert = false; ///< By ALPN.
    std::string certificate;
    std::string binding;
};

} // namespace culvert::server
