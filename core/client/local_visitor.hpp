// One configured visitor: its plugin's half, and the way through the server to its proxy.
#pragma once

#include "client/uplink.hpp"

namespace culvert::client {

class local_visitor;

/// By name.
using visitor_table = std::map<std::string, std::shared_ptr<local_visitor>>;

/// Lives on the first loop, across sessions. Users on their way keep it after it has closed.
class local_visitor final : public culvert_visitor,
                            public std::enable_shared_from_this<local_visitor> {
public:
    /// `definition` is from `fresh`, which may not be in force yet. `running` has the visitors that
    /// this one may fall back to. Throws `failure`.
    local_visitor(const session::current_setup& tools, std::shared_ptr<uplink> server,
                  const visitor_table& running, const session::setup& fresh, value definition);

    /// If that fails, it logs why, and `complaint` tells.
    void open(value definition, value config);
    void close() noexcept { half_.reset(); }

    [[nodiscard]] bool is_open() const noexcept { return half_ != nullptr; }
    [[nodiscard]] const std::string& complaint() const noexcept { return complaint_; }
    [[nodiscard]] session::proxy_status status() const;
    [[nodiscard]] const session::proxy_path& path() const noexcept { return path_; }

    void forward_user(stream user) override;
    handle connect(outcome_handler on_connected) override;
    void relay(stream user, stream leg, std::uint32_t bits) override;
    void fall_back(stream user) override;
    [[nodiscard]] const std::string& proxy_name() const override { return proxy_name_; }
    [[nodiscard]] culvert_session& session() const override { return *server_; }
    void set_status(std::string_view word, std::string_view remote_address,
                    std::string_view error) override;
    void count(std::string_view counter, std::uint64_t by) override { path_.count(counter, by); }
    stream count_traffic(stream leg) override;

private:
    static io::task<> connect_and_relay(std::shared_ptr<local_visitor> self, stream user);

    /// `meaning` becomes that of the leg's end. Throws `failure`.
    io::task<stream> open_leg(io::tunnel_end* meaning);

    std::shared_ptr<uplink> server_;
    const visitor_table* running_;
    std::string proxy_name_;
    std::string secret_key_;
    std::string fallback_;
    session::proxy_path path_;
    session::proxy_status shown_; ///< What never changes, and what the plugin has set.
    std::string complaint_;       ///< Why it is not open, or why the last user was refused.
    std::shared_ptr<plugin::module> code_;
    const culvert_visitor_type* type_ = nullptr;
    handle half_;
};

} // namespace culvert::client
