// `culvert client nathole discover`: prints the class of this machine's NAT, in frpc's words.
#pragma once

#include "discovery.hpp"

#include <culvert/command.hpp>

namespace xtcp {

class discover_command : culvert::pinned {
public:
    discover_command(const std::vector<std::string>& words, culvert::value config,
                     culvert::exit_handler exit);

private:
    void print(std::vector<address> mapped, const std::string& error) const;

    culvert::exit_handler exit_;
    host_port server_;
    culvert::udp_socket socket_;
    std::optional<discovery> discovery_;
};

} // namespace xtcp
