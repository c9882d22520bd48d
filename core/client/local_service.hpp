// One configured proxy on the client: its plugin's client half, and the way to its local service.
//
// This is where a user's connection ends up: `serve` gives the work connection to the plugin,
// which calls `forward_work`, which dials the local service and hands both to a relay.
#pragma once

#include "io/announcement.hpp"
#include "plugin/host.hpp"
#include "session/proxy_path.hpp"
#include "session/terms.hpp"

#include <culvert/net.hpp>

namespace culvert::client {

/// Any loop may use it. It lasts across sessions.
class local_service final : public culvert_service,
                            public std::enable_shared_from_this<local_service> {
public:
    /// `definition` is from `fresh`, which may not be in force yet. Throws `failure`.
    local_service(const session::current_setup& tools, std::shared_ptr<culvert_session> server,
                  const session::setup& fresh, value definition);
    ~local_service();

    /// The name in the config, and the one on the server, which starts with the user's.
    [[nodiscard]] const std::string& name() const noexcept { return name_; }
    [[nodiscard]] const std::string& wire_name() const noexcept { return request_.proxy_name; }

    [[nodiscard]] std::string local_address() const {
        return host_and_port(local_.host, local_.port);
    }
    [[nodiscard]] const wire::new_proxy& request() const noexcept { return request_; }
    [[nodiscard]] const session::proxy_path& path() const noexcept { return path_; }

    /// Whether the server keeps work connections, which a successor would never get.
    [[nodiscard]] bool keeps_work() const noexcept { return keeps_work_; }

    /// Takes a work connection that is just past `start`.
    void serve(stream work, const wire::start_work_conn& start, const session::terms& terms);

    /// A reload has replaced or removed it.
    void retire() { retirement_->make(); }

    void forward_work(stream work, const endpoints& user) override;
    [[nodiscard]] bool peer_has(std::string_view extension) const override;
    void count(std::string_view counter, std::uint64_t by) override;
    stream count_traffic(stream work) override;
    [[nodiscard]] std::string proxy_header(const endpoints& user,
                                           bool for_datagrams) const override;
    handle hold() override;
    handle watch(callback<> on_retired) override { return retirement_->watch(on_retired); }
    [[nodiscard]] value config() const override { return opening_under_; }
    [[nodiscard]] culvert_session& session() const override { return *server_; }
    void forward_leg(stream leg, std::uint32_t bits, const endpoints& user) override;

private:
    static io::task<> connect_and_relay(std::shared_ptr<const local_service> self, stream work,
                                        endpoints user, io::tunnel_end meaning);

    void refuse_own_web_server(const address& reached) const;

    const session::current_setup* tools_;
    std::shared_ptr<culvert_session> server_;
    std::string name_;
    std::string secret_key_;
    wire::new_proxy request_;
    session::proxy_path path_;
    tcp_options local_;
    bool dials_a_name_;
    bool grouped_;
    bool keeps_work_ = false;
    bool bare_signals_ = false;
    std::string (*proxy_header_)(const address&, const address&) = nullptr;
    std::atomic<io::tunnel_end> end_of_work_ = io::tunnel_end::full_close;
    std::shared_ptr<plugin::module> code_;
    const culvert_proxy* type_ = nullptr;
    value opening_under_; ///< The config, while the plugin opens its half.
    std::shared_ptr<io::announcement> retirement_ = std::make_shared<io::announcement>();
    handle half_;
};

/// The name by which the server knows a proxy of `user`.
[[nodiscard]] inline std::string name_on_server(const std::string& user, const std::string& name) {
    return user.empty() ? name : user + "." + name;
}

/// By name.
using service_table = std::map<std::string, std::shared_ptr<local_service>>;

} // namespace culvert::client
