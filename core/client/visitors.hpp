// A client's visitors. One that cannot open, as when its port is taken, is reported and tried
// again, like a proxy that the server refuses.
#pragma once

#include "client/local_visitor.hpp"

namespace culvert::client {

class visitors : pinned {
public:
    visitors(const session::current_setup& tools, std::shared_ptr<uplink> server) noexcept
        : tools_(&tools), server_(std::move(server)) {}
    ~visitors();

    /// Those that `fresh` calls for, with the running ones for the names in `kept`. It opens none.
    /// Throws `failure`.
    [[nodiscard]] visitor_table make(const session::setup& fresh,
                                     const std::vector<std::string>& kept) const;

    /// Once their setup is in force: closes all others, and opens these.
    void follow(visitor_table made);

    void for_each(const std::function<void(const local_visitor&)>& visit) const;

    /// A line for each that is not open.
    [[nodiscard]] std::vector<std::string> complaints() const;

private:
    void open_missing();

    const session::current_setup* tools_;
    std::shared_ptr<uplink> server_;
    visitor_table running_;
    std::chrono::seconds pause_{};
    io::timer retry_{bind<&visitors::open_missing>(this)};
};

} // namespace culvert::client
