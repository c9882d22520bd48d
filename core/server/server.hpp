// The server: listens on every transport that is turned on, and deals the connections out to the
// loops. link.hpp takes over from there.
#pragma once

#include "io/loop_pool.hpp"
#include "session/end.hpp"
#include "session/setup.hpp"

#include <set>

namespace culvert::server {

class link;
struct shared_state;

/// Lives on the first loop. It must outlive the pool's `stop`, which ends its links.
class server final : public session::end {
public:
    /// Throws `failure`.
    server(std::shared_ptr<const session::setup> setup, io::loop_pool& loops);
    ~server() override;

    void drain() override;
    void report_traffic() override;

private:
    /// Each set is only touched on its own loop.
    using link_set = std::set<link*>;

    void listen(const plugin::provision& transport);
    void deal(stream connection, const plugin::provision& transport);
    io::task<> serve(stream connection, const plugin::provision& transport, std::uint64_t serial,
                     link_set& neighbours);
    void for_each_link(const std::function<void(link&)>& visit);

    std::unique_ptr<shared_state> shared_;
    io::loop_pool* loops_;
    std::map<io::loop*, link_set> links_;
    std::uint64_t accepted_ = 0;
    std::vector<handle> listeners_;
};

} // namespace culvert::server
