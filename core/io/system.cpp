#include "io/system.hpp"

#include <fmt/format.h>

#include <malloc.h>
#include <netdb.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <system_error>

namespace culvert::io {
namespace {

std::mutex resolver_lock;
std::shared_ptr<const resolver> chosen_resolver;

std::shared_ptr<const resolver> resolver_in_use() {
    const std::scoped_lock guard(resolver_lock);
    return chosen_resolver;
}

} // namespace

socket_address::socket_address(const address& where) noexcept {
    if (is_v4(where)) {
        sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(where.port)};
        std::memcpy(&v4.sin_addr, &where.ip[v4_prefix.size()], sizeof v4.sin_addr);
        std::memcpy(&storage_, &v4, size_ = sizeof v4);
    } else {
        storage_.sin6_family = AF_INET6;
        storage_.sin6_port = htons(where.port);
        std::memcpy(&storage_.sin6_addr, where.ip, sizeof where.ip);
    }
}

socket_address::socket_address(const sockaddr* raw, socklen_t size) noexcept
    : size_(std::min<socklen_t>(size, sizeof storage_)) {
    std::memcpy(&storage_, raw, size_);
}

address socket_address::portable() const noexcept {
    address where{.ip = {}, .port = ntohs(storage_.sin6_port)};
    if (family() == AF_INET) {
        sockaddr_in v4{};
        std::memcpy(&v4, &storage_, sizeof v4);
        std::ranges::copy(v4_prefix, std::begin(where.ip));
        std::memcpy(&where.ip[v4_prefix.size()], &v4.sin_addr, sizeof v4.sin_addr);
    } else {
        std::memcpy(where.ip, &storage_.sin6_addr, sizeof where.ip);
    }
    return where;
}

void use_resolver(std::shared_ptr<const resolver> chosen) {
    const std::scoped_lock guard(resolver_lock);
    chosen_resolver.swap(chosen);
}

resolution resolve(const std::string& host, std::uint16_t port) {
    // Only the system can read an address with a zone, such as fe80::1%eth0.
    if (const auto chosen = resolver_in_use(); chosen && host.find('%') == std::string::npos) {
        return chosen->resolve(host, port);
    }
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int code =
            ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
        const auto reason = code == EAI_SYSTEM ? error_text() : ::gai_strerror(code);
        return {.failure = fmt::format("lookup {}: {}", host, reason)};
    }
    resolution found;
    for (const auto* next = first; next != nullptr; next = next->ai_next) {
        found.addresses.emplace_back(next->ai_addr, next->ai_addrlen);
    }
    ::freeaddrinfo(first);
    return found;
}

socket_address bind_address(const std::string& host, std::uint16_t port) {
    static const bool knows_ipv6 =
        descriptor(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)) || errno != EAFNOSUPPORT;
    if (host == "0.0.0.0" && knows_ipv6) {
        return socket_address(address{.ip = {}, .port = port});
    }
    if (const auto literal = parse_ip(host, port)) {
        return socket_address(*literal);
    }
    const auto found = resolve(host, port);
    if (found.addresses.empty()) {
        throw failure(found.failure);
    }
    const auto v4 = std::ranges::find(found.addresses, AF_INET, &socket_address::family);
    return v4 != found.addresses.end() ? *v4 : found.addresses.front();
}

std::string error_text(int code) {
    auto message = std::generic_category().message(code);
    message.front() = static_cast<char>(std::tolower(message.front()));
    return message;
}

std::string random_bytes(std::size_t count) {
    std::string random(count, '\0');
    if (::getentropy(random.data(), random.size()) != 0) {
        throw failure("no randomness: " + error_text());
    }
    return random;
}

std::string random_hex(std::size_t bytes) {
    const auto random = random_bytes(bytes);
    return fmt::format("{:02x}",
                       fmt::join(std::vector<unsigned char>(random.begin(), random.end()), ""));
}

unsigned available_cores() noexcept {
    cpu_set_t allowed{};
    return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? static_cast<unsigned>(CPU_COUNT(&allowed))
               : 1;
}

void fix_allocator_thresholds() noexcept {
#ifdef __GLIBC__
    constexpr int threshold = 2 << 20;
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
    std::ignore = ::mallopt(M_MMAP_THRESHOLD, threshold);
    std::ignore = ::mallopt(M_TRIM_THRESHOLD, threshold);
    // NOLINTEND(concurrency-mt-unsafe)
#endif
}

void raise_descriptor_limit() noexcept {
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
}

} // namespace culvert::io
