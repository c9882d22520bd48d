// The test host's UDP: sockets in a list, all on 127.0.0.1, between which nothing is lost.
#pragma once

#include <culvert/datagram.hpp>
#include <culvert/test/loop.hpp>

#include <list>

namespace culvert::test {

class datagrams : public one_at_a_time<datagrams> {
public:
    datagrams() = default;

    [[nodiscard]] static const culvert_datagrams& table() noexcept {
        static constexpr auto of = unbox<socket>;
        static constexpr culvert_datagrams functions{
            .size = sizeof functions,
            .open =
                [](const culvert_udp_options* options, culvert_error* error) {
                    return guarded(error, [&] { return box<socket>(*options).release(); });
                },
            .watch = [](culvert_handle* raw, culvert_on_datagrams on_datagrams,
                        culvert_on_udp_events on_events,
                        void* context) { of(raw).watch(on_datagrams, on_events, context); },
            .local_address = [](culvert_handle* raw) { return of(raw).local(); },
            .send = [](culvert_handle* raw, const datagram* sent) { return of(raw).send(*sent); },
            .reserve = [](culvert_handle* raw, std::size_t size) { return of(raw).reserve(size); },
            .flush = [](culvert_handle* /*socket*/) {},
            .take_losses = [](culvert_handle* /*socket*/) { return std::uint64_t{0}; },
            .resolve = resolve,
        };
        return functions;
    }

private:
    static address loopback(std::uint16_t port) {
        return parse_ip("127.0.0.1", port).value_or(address{});
    }

    class socket : pinned {
    public:
        explicit socket(const culvert_udp_options& options)
            : port_(options.port != 0 ? options.port : current().next_free_port_++),
              peer_port_(options.peer.port) {
            const bool joins = (options.flags & CULVERT_UDP_SHARED) != 0 && peer_port_ != 0;
            if (!joins && find(port_, 0) != nullptr) {
                throw failure("address already in use");
            }
            current().sockets_.push_back(this);
        }

        ~socket() { current().sockets_.remove(this); }

        [[nodiscard]] address local() const { return loopback(port_); }

        void watch(culvert_on_datagrams on_datagrams, culvert_on_udp_events on_events,
                   void* context) {
            on_datagrams_ = on_datagrams;
            on_events_ = on_events;
            context_ = context;
            deliver_soon();
        }

        char* reserve(std::size_t size) {
            room_.resize(size);
            return room_.data();
        }

        culvert_status send(const datagram& sent) {
            const auto to = peer_port_ != 0 ? peer_port_ : sent.peer.port;
            auto* const connected = find(to, port_);
            if (auto* const receiver = connected != nullptr ? connected : find(to, 0)) {
                receiver->waiting_.emplace_back(port_, view(sent.payload));
                receiver->deliver_soon();
            } else if (peer_port_ != 0) {
                refusal_ = loop::current().schedule({}, [this] {
                    if (on_events_ != nullptr) {
                        on_events_(context_, CULVERT_UDP_REFUSED);
                    }
                });
            }
            return 1;
        }

    private:
        static socket* find(std::uint16_t port, std::uint16_t peer_port) {
            const auto& all = current().sockets_;
            const auto found = std::ranges::find_if(all, [&](const socket* each) {
                return each->port_ == port && each->peer_port_ == peer_port;
            });
            return found != all.end() ? *found : nullptr;
        }

        void deliver_soon() {
            delivery_ = loop::current().schedule({}, [this] { deliver(); });
        }

        void deliver() {
            if (on_datagrams_ == nullptr || waiting_.empty()) {
                return;
            }
            const auto arrived = std::exchange(waiting_, {});
            std::vector<datagram> batch;
            batch.reserve(arrived.size());
            for (const auto& [source, bytes] : arrived) {
                batch.push_back(
                    {.payload = text(bytes), .peer = loopback(source), .local = local()});
            }
            on_datagrams_(context_, batch.data(), batch.size());
        }

        std::uint16_t port_;
        std::uint16_t peer_port_; ///< 0 unless it is connected.
        culvert_on_datagrams on_datagrams_ = nullptr;
        culvert_on_udp_events on_events_ = nullptr;
        void* context_ = nullptr;
        std::string room_;
        std::vector<std::pair<std::uint16_t, std::string>> waiting_;
        handle delivery_;
        handle refusal_;
    };

    static culvert_handle* resolve(culvert_text /*host*/, std::uint16_t port,
                                   culvert_on_resolved on_resolved, void* context) {
        const auto answer = [=, found = loopback(port)] { on_resolved(context, &found, 1, {}); };
        return loop::current().schedule({}, answer).release();
    }

    std::list<socket*> sockets_;
    std::uint16_t next_free_port_ = 32768;
};

} // namespace culvert::test
