// UDP sockets and name lookups from the host. abi/datagram.h describes each call.
#pragma once

#include <culvert/abi/datagram.h>
#include <culvert/address.hpp>
#include <culvert/base.hpp>

#include <functional>
#include <span>

namespace culvert {

using datagram = culvert_datagram;

/// The most that a datagram can carry over IPv4.
inline constexpr std::size_t largest_datagram = 65507;

inline const culvert_datagrams& host_datagrams() noexcept {
    return host_table<culvert_datagrams>(CULVERT_DATAGRAMS_ID);
}

/// As culvert_udp_options.
struct udp_options {
    std::string host;
    std::uint16_t port = 0;
    address peer{};
    std::uint32_t flags = 0;
    std::uint32_t receive_buffer = 0;
    std::uint32_t send_buffer = 0;
    std::uint32_t scope = 0;

    [[nodiscard]] culvert_udp_options raw() const noexcept {
        return {.size = sizeof(culvert_udp_options),
                .flags = flags,
                .host = text(host),
                .port = port,
                .peer = peer,
                .receive_buffer = receive_buffer,
                .send_buffer = send_buffer,
                .scope = scope};
    }
};

class udp_socket {
public:
    udp_socket() = default;

    /// Throws `failure`.
    explicit udp_socket(const udp_options& options) {
        const auto raw = options.raw();
        handle_.reset(checked(host_datagrams().open, &raw));
    }

    /// Empty, with the reason in `error`, on failure.
    udp_socket(const udp_options& options, culvert_error& error) noexcept {
        const auto raw = options.raw();
        handle_.reset(host_datagrams().open(&raw, &error));
    }

    /// Takes over a socket that another plugin has released.
    explicit udp_socket(handle given) noexcept : handle_(std::move(given)) {}

    explicit operator bool() const noexcept { return handle_ != nullptr; }

    /// Hands the socket on, with no callbacks set.
    [[nodiscard]] handle release() noexcept {
        pause();
        return std::move(handle_);
    }

    /// Calls `owner->on_datagrams(std::span<const datagram>)` and
    /// `owner->on_socket_events(std::uint32_t)`. Either may destroy the socket.
    template <class Owner>
    void watch(Owner* owner) noexcept {
        host_datagrams().watch(
            handle_.get(),
            [](void* self, const datagram* batch, std::size_t count) noexcept {
                static_cast<Owner*>(self)->on_datagrams(std::span(batch, count));
            },
            [](void* self, std::uint32_t events) noexcept {
                static_cast<Owner*>(self)->on_socket_events(events);
            },
            owner);
    }

    void pause() noexcept { host_datagrams().watch(handle_.get(), nullptr, nullptr, nullptr); }

    [[nodiscard]] address local() const noexcept {
        return host_datagrams().local_address(handle_.get());
    }

    /// False if there is no room now.
    [[nodiscard]] bool send(const datagram& outgoing) noexcept {
        return host_datagrams().send(handle_.get(), &outgoing) > 0;
    }

    /// Empty if there is no room now.
    [[nodiscard]] std::span<char> reserve(std::size_t size) noexcept {
        auto* const room = host_datagrams().reserve(handle_.get(), size);
        return {room, room != nullptr ? size : 0};
    }

    void flush() noexcept { host_datagrams().flush(handle_.get()); }

    [[nodiscard]] std::uint64_t take_losses() noexcept {
        return host_datagrams().take_losses(handle_.get());
    }

private:
    handle handle_;
};

/// Gets addresses or, when there are none, the reason.
using resolution_handler = std::function<void(std::span<const address>, std::string_view)>;

[[nodiscard]] inline handle resolve_name(std::string_view name, std::uint16_t port,
                                         resolution_handler on_resolved) {
    struct lookup {
        resolution_handler handler;
        handle operation;
    };
    auto owner = box<lookup>(lookup{std::move(on_resolved), nullptr});
    auto& state = unbox<lookup>(owner.get());
    const auto deliver = [](void* context, const address* found, std::size_t count,
                            culvert_text reason) noexcept {
        // Moved out, because the handler may release the handle that holds it.
        const auto call = std::move(static_cast<lookup*>(context)->handler);
        call({found, count}, view(reason));
    };
    state.operation.reset(host_datagrams().resolve(text(name), port, deliver, &state));
    return owner;
}

} // namespace culvert
