// Spreading the sessions of a UDP transport over the server's loops.
//
// Each session has a socket of its own, on the listener's address and connected to its peer. The
// kernel prefers that, so datagrams go straight to the session's loop, and it outlives a reload.
// The listener sees the rest: new peers, stragglers, and peers whose address has changed. It finds
// their sessions by keys of the transport's choosing, and posts them copies.
#pragma once

#include <culvert/datagram.hpp>
#include <culvert/threads.hpp>

#include <map>
#include <set>

namespace culvert {

/// A session's side. It belongs to the session's loop.
class steered_port : pinned {
public:
    ~steered_port() {
        mailbox_->port = nullptr;
        while (!keys_.empty()) {
            remove_key(std::string(*keys_.begin()));
        }
    }

    /// Connected to the peer. Another peer's datagram may slip in while it is being opened.
    [[nodiscard]] udp_socket& socket() noexcept { return socket_; }

    /// As `udp_socket::watch`, and with the datagrams that the listener forwards.
    template <class Owner>
    void watch(Owner* owner) {
        on_forwarded_ = bind<&Owner::on_datagrams>(owner);
        watch_socket_ = [this, owner] { socket_.watch(owner); };
        watch_socket_();
    }

    /// Keys hold for all listeners of this plugin, and so through a reload. False if it is taken.
    bool add_key(const std::string& key) {
        const std::scoped_lock guard(directory_lock);
        return directory.emplace(key, mailbox_).second && keys_.insert(key).second;
    }

    void remove_key(const std::string& key) {
        if (keys_.erase(key) > 0) {
            const std::scoped_lock guard(directory_lock);
            directory.erase(key);
        }
    }

    /// Replaces the socket by one for the addresses of `path`. Keeps the old one if that fails.
    bool connect(const datagram& path) {
        options_.host = ip_text(path.local);
        options_.port = path.local.port;
        options_.peer = path.peer;
        options_.scope = path.scope;
        culvert_error ignored{};
        udp_socket opened(options_, ignored);
        if (!opened) {
            return false;
        }
        socket_ = std::move(opened);
        if (watch_socket_) {
            watch_socket_();
        }
        return true;
    }

private:
    friend class steering_listener;

    struct mailbox {
        culvert_thread* home;
        steered_port* port = nullptr; ///< Only for `home` to touch.
        std::atomic<int> waiting = 0;
    };

    explicit steered_port(udp_options options, culvert_thread* home)
        : options_(std::move(options)), mailbox_(new mailbox{home, this}) {}

    static inline std::mutex directory_lock;
    static inline std::map<std::string, std::shared_ptr<mailbox>, std::less<>> directory;

    udp_options options_;
    std::shared_ptr<mailbox> mailbox_;
    std::set<std::string> keys_;
    udp_socket socket_;
    callback<std::span<const datagram>> on_forwarded_;
    std::function<void()> watch_socket_;
};

class steering_listener : pinned {
public:
    /// Makes a session on its loop, which calls the port's `watch`. May give an empty stream, and
    /// may not throw. It must own what it uses, as the listener may have gone by then.
    using session_maker = std::function<stream(std::unique_ptr<steered_port>)>;

    /// Sessions' sockets get the flags and buffer sizes of `options` too. Throws `failure`.
    steering_listener(udp_options options, stream_handler on_accept)
        : options_(std::move(options)),
          acceptor_(std::make_shared<acceptor>(std::move(on_accept))) {
        options_.flags |= CULVERT_UDP_SHARED;
        socket_ = udp_socket(options_);
        options_.flags |= CULVERT_UDP_CONNECTION;
    }

    ~steering_listener() { acceptor_->close(); }

    /// To be watched, and for replies that need no session.
    [[nodiscard]] udp_socket& socket() noexcept { return socket_; }

    /// False if no session has that key. Drops the datagram if too many are on their way.
    static bool forward(std::string_view key, const datagram& arrived) {
        const auto to = mailbox_of(key);
        if (to && to->waiting < most_waiting) {
            ++to->waiting;
            post(to->home, [to, copy = arrived, bytes = std::string(view(arrived.payload))] {
                --to->waiting;
                auto lent = copy;
                lent.payload = text(bytes);
                if (to->port != nullptr && to->port->on_forwarded_.function != nullptr) {
                    to->port->on_forwarded_({&lent, 1});
                }
            });
        }
        return to != nullptr;
    }

    /// Starts a session for the sender of `first` on the next loop, where the host accepts it.
    /// The key is its own at once, so `forward` what it should see, `first` included.
    void open(const std::string& key, const datagram& first, session_maker make) {
        auto* const home = host_threads().next();
        std::unique_ptr<steered_port> port(new steered_port(options_, home));
        if (!port->add_key(key)) {
            return;
        }
        post(home, [port = std::move(port), path = first, make = std::move(make),
                    taker = acceptor_]() mutable {
            if (auto session = port->connect(path) ? make(std::move(port)) : stream()) {
                taker->accept(std::move(session));
            }
        });
    }

private:
    static constexpr int most_waiting = 128;

    static std::shared_ptr<steered_port::mailbox> mailbox_of(std::string_view key) {
        const std::scoped_lock guard(steered_port::directory_lock);
        const auto found = steered_port::directory.find(key);
        return found != steered_port::directory.end() ? found->second : nullptr;
    }

    udp_options options_;
    std::shared_ptr<acceptor> acceptor_;
    udp_socket socket_;
};

} // namespace culvert
