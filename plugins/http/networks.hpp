// A set of IP networks, such as "10.0.0.0/8" and "2001:db8::1".
#pragma once

#include <culvert/address.hpp>

#include <vector>

namespace culvert::http {

class networks {
public:
    /// False if `text` is neither an address nor a network.
    [[nodiscard]] bool add(const std::string& text);

    [[nodiscard]] bool contain(const address& candidate) const noexcept;

private:
    struct network {
        address base;
        unsigned bits; ///< Of the IPv6 form.
    };

    std::vector<network> all_;
};

} // namespace culvert::http
