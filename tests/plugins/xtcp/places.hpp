// Ends behind each class of NAT.
#pragma once

#include "nat.hpp"

namespace xtcp {

inline address place(std::string_view text) {
    return parse_peer(text).value();
}

inline whereabouts seen_at(const std::string& ip, int first_port, int second_port) {
    return {.mapped = {place(ip + ":" + std::to_string(first_port)),
                       place(ip + ":" + std::to_string(second_port))},
            .assisted = {place("192.168.0.2:4000")}};
}

inline whereabouts easy(const std::string& ip) {
    return seen_at(ip, 4000, 4000);
}

inline whereabouts regular(const std::string& ip) {
    return seen_at(ip, 5000, 5001);
}

inline whereabouts irregular(const std::string& ip) {
    return seen_at(ip, 6000, 31000);
}

} // namespace xtcp
