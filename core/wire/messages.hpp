// The control messages, and their JSON bodies. Members are named as frp's fields are; what starts
// with `culvert_` on the wire is ours, and frp ignores it.
#pragma once

#include <culvert/base.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace culvert::wire {

/// The frp release whose protocol this is. Peers judge us by it.
inline constexpr std::string_view protocol_version = "0.70.0";

/// Extensions are offered in Login and confirmed in LoginResp, by name.
namespace extension {
/// The end of one direction of a work connection leaves the other open.
inline constexpr std::string_view half_close = "half-close";
/// The server opens work connections on the carrier itself, so that there is no pool, and packs
/// their StartWorkConn.
inline constexpr std::string_view server_streams = "server-streams";
/// The client answers a Ping from the server.
inline constexpr std::string_view server_ping = "server-ping";
/// A work connection that comes on its own shows the key given in LoginResp.
inline constexpr std::string_view work_key = "work-key";
/// `batch` replaces several proxies in one step, and StartWorkConn names the NewProxy it is for.
inline constexpr std::string_view batches = "batches";
/// After a reload, the server sends a NewProxyResp for each proxy that has moved or closed, and
/// then `reloaded`.
inline constexpr std::string_view notices = "notices";
} // namespace extension

struct login {
    static constexpr char type = 'o';
    std::string version;
    std::string hostname;
    std::string os;
    std::string arch;
    std::string user;
    std::string privilege_key;
    std::int64_t timestamp = 0;
    std::string run_id;
    std::string client_id;
    std::map<std::string, std::string> metas;
    std::int64_t pool_count = 0;
    std::vector<std::string> extensions;
    bool hand_over = false; ///< The session that has `run_id` still carries connections.
};

struct login_resp {
    static constexpr char type = '1';
    std::string version;
    std::string run_id;
    std::string error;
    bool try_again = false; ///< The error is not about the credentials, and may pass.
    std::vector<std::string> extensions;
    std::string work_key;
};

/// Its fields depend on the proxy's type, so the schemas write and read `body`.
struct new_proxy {
    static constexpr char type = 'p';
    std::string proxy_name;
    std::string proxy_type;
    std::string body;
};

struct new_proxy_resp {
    static constexpr char type = '2';
    std::string proxy_name;
    std::string remote_addr;
    std::string error;
};

struct close_proxy {
    static constexpr char type = 'c';
    std::string proxy_name;
};

struct new_work_conn {
    static constexpr char type = 'w';
    std::string run_id;
    std::string privilege_key;
    std::int64_t timestamp = 0;
    std::string work_key;
};

struct req_work_conn {
    static constexpr char type = 'r';
};

struct start_work_conn {
    static constexpr char type = 's';
    static constexpr char packed_type = 'S';
    std::string proxy_name;
    std::string src_addr;
    std::string dst_addr;
    std::uint16_t src_port = 0;
    std::uint16_t dst_port = 0;
    std::uint64_t revision = 0; ///< The proxy's NewProxy, counting the session's from 1.
    std::string error;

    /// Sent without JSON, which takes a twelfth of a short connection's time: the fields in order,
    /// numbers big-endian, texts behind a 16-bit length. Further bytes are skipped.
    bool packed = false;
};

struct new_visitor_conn {
    static constexpr char type = 'v';
    std::string run_id;
    std::string proxy_name;
    std::string sign_key;
    std::int64_t timestamp = 0;
    bool use_encryption = false;
    bool use_compression = false;
    std::string work_key;
};

struct new_visitor_conn_resp {
    static constexpr char type = '3';
    std::string proxy_name;
    std::string error;
};

struct ping {
    static constexpr char type = 'h';
    std::string privilege_key;
    std::int64_t timestamp = 0;
};

struct pong {
    static constexpr char type = '4';
    std::string error;
};

/// Comes before Login, and only where ALPN has shown that the server is a Culvert.
struct proof {
    static constexpr char type = 'P';
    std::string user;
    std::string credential;
};

struct proof_resp {
    static constexpr char type = 'Q';
    std::string credential;
    std::string error;
};

/// The next `count` messages are CloseProxy and NewProxy, to be applied with no user in between.
struct batch {
    static constexpr char type = 'B';
    std::uint32_t count = 0;
};

/// What the server has refused is worth trying again.
struct reloaded {
    static constexpr char type = 'R';
};

/// A message for datagrams, for punching holes or of a plugin's own, which the core does not read.
struct foreign {
    char type = 0;
    std::string body;
};

using message = std::variant<foreign, login, login_resp, new_proxy, new_proxy_resp, close_proxy,
                             new_work_conn, req_work_conn, start_work_conn, new_visitor_conn,
                             new_visitor_conn_resp, ping, pong, proof, proof_resp, batch, reloaded>;

/// The peer broke the protocol.
class malformed : public failure {
public:
    using failure::failure;
};

[[nodiscard]] char type_of(const message& given);
[[nodiscard]] bool is_known_type(char type) noexcept;
[[nodiscard]] bool is_foreign_type(char type) noexcept;

[[nodiscard]] std::string encode_body(const message& given);

/// As in frp, names ignore case, null is absent, and unknown fields are skipped. Throws
/// `malformed`, which never quotes the body.
[[nodiscard]] message decode_body(char type, std::string_view body);

} // namespace culvert::wire
