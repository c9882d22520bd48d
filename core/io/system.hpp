// Thin wrappers over the operating system: descriptors, socket addresses, errors, randomness.
#pragma once

#include <culvert/address.hpp>
#include <culvert/base.hpp>
#include <culvert/descriptor.hpp>

#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <utility>
#include <vector>

namespace culvert::io {

using culvert::descriptor;

/// An address in the form that system calls take and fill.
class socket_address {
public:
    socket_address() = default;
    explicit socket_address(const address& where) noexcept;
    socket_address(const sockaddr* raw, socklen_t size) noexcept;

    [[nodiscard]] sockaddr* data() noexcept { return reinterpret_cast<sockaddr*>(&storage_); }
    [[nodiscard]] socklen_t& size() noexcept { return size_; }
    [[nodiscard]] int family() const noexcept { return storage_.sin6_family; }
    [[nodiscard]] address portable() const noexcept;

private:
    sockaddr_in6 storage_{};
    socklen_t size_ = sizeof storage_;
};

struct resolution {
    std::vector<socket_address> addresses;
    std::string failure;
};

/// Stands in for the system's resolver. Any thread may ask it, and it may block.
class resolver : pinned {
public:
    virtual ~resolver() = default;
    [[nodiscard]] virtual resolution resolve(const std::string& host, std::uint16_t port) const = 0;
};

/// For the whole process. Null brings the system's back.
void use_resolver(std::shared_ptr<const resolver> chosen);

/// Asks the resolver in use, and blocks.
[[nodiscard]] resolution resolve(const std::string& host, std::uint16_t port);

/// Where a socket binds for `host`: 0.0.0.0 stands for both families, and a name for its IPv4
/// address if it has one. Blocks for a name, and throws `failure`.
[[nodiscard]] socket_address bind_address(const std::string& host, std::uint16_t port);

template <class T>
void set_option(int socket, int level, int name, const T& value) noexcept {
    ::setsockopt(socket, level, name, &value, sizeof value);
}

/// Such as "connection refused".
[[nodiscard]] std::string error_text(int code = errno);

/// Unpredictable bytes: as they are, and in lower-case hex.
[[nodiscard]] std::string random_bytes(std::size_t count);
[[nodiscard]] std::string random_hex(std::size_t bytes);

/// The cores that this process may run on.
[[nodiscard]] unsigned available_cores() noexcept;

/// Keeps the allocator from holding on to memory for good after one large, passing allocation.
void fix_allocator_thresholds() noexcept;

/// Lifts the soft limit on descriptors to the hard one.
void raise_descriptor_limit() noexcept;

} // namespace culvert::io
