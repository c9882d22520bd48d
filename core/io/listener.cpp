#include "io/listener.hpp"

#include "io/log.hpp"
#include "io/loop.hpp"
#include "io/socket.hpp"

#include <sys/eventfd.h>

#include <mutex>

namespace culvert::io {
namespace {

using namespace std::chrono_literals;

constexpr int accepts_per_turn = 64;
constexpr auto pause_after_error = 100ms;
constexpr auto pause_between_warnings = 10s;

/// One descriptor held back, so that there is always one with which to refuse a connection.
struct reserve {
    std::mutex lock;
    descriptor spare{::eventfd(0, EFD_CLOEXEC)};
    clock::time_point next_warning;
};

reserve& the_reserve() {
    static reserve instance;
    return instance;
}

thread_local listener_handover* current_handover = nullptr;

descriptor listen_on(socket_address where, const tcp_options& options) {
    auto made = open_tcp_socket(where.family(), options);
    if (made) {
        set_option(made.get(), SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(made.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    if (!made || ::bind(made.get(), where.data(), where.size()) != 0 ||
        ::listen(made.get(), std::numeric_limits<int>::max()) != 0) {
        const auto reason = error_text();
        throw failure(
            fmt::format("listen on {}: {}", host_and_port(options.host, options.port), reason));
    }
    return made;
}

} // namespace

listener_handover::listener_handover() noexcept : outer_(std::exchange(current_handover, this)) {}

listener_handover::~listener_handover() {
    current_handover = outer_;
}

descriptor listener_handover::take(const address& wanted) {
    descriptor found;
    const auto [first, last] = kept_.equal_range(wanted.port);
    for (auto each = first; each != last; ++each) {
        if (auto& [where, listening] = each->second; same_ip(where, wanted)) {
            found = std::move(listening);
            kept_.erase(each);
            return found;
        }
    }
    kept_.erase(first, last);
    return found;
}

listener::listener(const tcp_options& options, stream_handler on_accept)
    : on_accept_(std::make_shared<stream_handler>(std::move(on_accept))) {
    the_reserve();
    const auto where = bind_address(options.host, options.port);
    socket_ = current_handover != nullptr ? current_handover->take(where.portable()) : descriptor();
    if (socket_) {
        set_tcp_options(socket_, options);
    } else {
        socket_ = listen_on(where, options);
    }
    socket_address bound;
    ::getsockname(socket_.get(), bound.data(), &bound.size());
    bound_ = bound.portable();
    if (!loop::current().sockets().add(socket_.get(), bind<&listener::on_events>(this))) {
        throw failure("watch a listener: " + error_text());
    }
}

listener::~listener() {
    // Removed, since a child process that is just starting may hold the descriptor too.
    loop::current().sockets().remove(socket_.get());
    if (current_handover != nullptr) {
        current_handover->kept_.emplace(port(), std::pair(bound_, std::move(socket_)));
    }
}

void listener::apply(const tcp_options& options) {
    set_tcp_options(socket_, options);
}

void listener::on_events(std::uint32_t /*events*/) {
    accept_some();
}

void listener::accept_some() {
    const auto on_accept = on_accept_;
    for (int attempt = 0; attempt < accepts_per_turn; ++attempt) {
        socket_address peer;
        descriptor accepted(
            ::accept4(socket_.get(), peer.data(), &peer.size(), SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (accepted) {
            (*on_accept)(
                socket::adopt(std::move(accepted), peer.portable(), socket::state::connected));
            if (on_accept.use_count() == 1) {
                return; // The handler has destroyed this listener.
            }
            continue;
        }
        const bool passed =
            errno == ECONNABORTED || ((errno == EMFILE || errno == ENFILE) && refuse_one());
        if (!passed) {
            if (errno != EAGAIN) {
                again_.start(pause_after_error);
            }
            return;
        }
    }
    again_.defer();
}

/// False, with `errno` set, if no connection could be taken.
bool listener::refuse_one() {
    auto& held = the_reserve();
    const std::scoped_lock guard(held.lock);
    held.spare = {};
    const bool refused =
        static_cast<bool>(descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    const int code = errno;
    held.spare = descriptor(::eventfd(0, EFD_CLOEXEC));
    if (const auto now = clock::now(); refused && now >= held.next_warning) {
        held.next_warning = now + pause_between_warnings;
        log::warn("out of file descriptors: refusing new connections on port {}", port());
    }
    errno = code;
    return refused;
}

} // namespace culvert::io
