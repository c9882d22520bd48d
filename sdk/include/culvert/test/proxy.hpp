// Both halves of one proxy, joined as a server and a client would join them:
//
//     host.connect(port) -> entry -> work connection -> service -> proxy.accept()
#pragma once

#include <culvert/test/json.hpp>
#include <culvert/test/network.hpp>
#include <culvert/test/peer.hpp>

namespace culvert::test {

class proxy : pinned {
public:
    /// Throws `failure` if either half refuses.
    proxy(const culvert_proxy& type, const json& keys, const json& server_config)
        : type_(&type), service_(checked(type.open_service, as<culvert_service>(), keys.raw())),
          entry_(checked(type.open_entry, as<culvert_entry>(), keys.raw(), server_config.raw())) {}

    /// The public address that the client was told.
    [[nodiscard]] const std::string& announced() const noexcept { return announced_; }

    /// The local service's end of the next connection. Throws `failure` if there is none.
    [[nodiscard]] peer accept() { return local_service_.accept(); }
    [[nodiscard]] std::size_t waiting() { return local_service_.waiting(); }

    /// From now on there are no work connections.
    void lose_client() noexcept { online_ = false; }

    [[nodiscard]] static const culvert_proxy_host& table() noexcept {
        static constexpr culvert_proxy_host functions{
            .size = sizeof functions,
            .listen = listen,
            .announce = announce,
            .forward_user = forward_user,
            .request_work = request_work,
            .forward_work = forward_work,
            .listen_shared = listen_shared,
        };
        return functions;
    }

private:
    template <class Opaque>
    Opaque* as() noexcept {
        return reinterpret_cast<Opaque*>(this);
    }

    static proxy& of(void* opaque) noexcept { return *static_cast<proxy*>(opaque); }

    static culvert_handle* listen(culvert_entry* /*entry*/, std::uint16_t* port,
                                  culvert_on_stream on_user, void* context, culvert_error* error) {
        return guarded(error, [&] {
            return network::current().listen(*port, as_handler(on_user, context)).release();
        });
    }

    static culvert_handle* listen_shared(culvert_entry* /*entry*/, std::uint16_t port,
                                         culvert_text name, culvert_router router,
                                         culvert_on_stream on_user, void* context,
                                         culvert_error* error) {
        return guarded(error, [&] {
            return network::current()
                .listen_shared(port, std::string(view(name)), router, as_handler(on_user, context))
                .release();
        });
    }

    static void announce(culvert_entry* entry, culvert_text address) {
        of(entry).announced_ = view(address);
    }

    /// A relay changes no byte, so the user's stream stands in for the work connection.
    static void forward_user(culvert_entry* entry, culvert_stream* raw) {
        stream user(raw);
        const culvert_endpoints ends{user.peer(), user.local()};
        of(entry).serve(std::move(user), ends);
    }

    static culvert_handle* request_work(culvert_entry* entry, const culvert_endpoints* user,
                                        culvert_on_outcome on_work, void* context) {
        const auto supply = [=, ends = user != nullptr ? *user : culvert_endpoints{}] {
            if (!of(entry).online_) {
                on_work(context, nullptr, text("client offline"));
                return;
            }
            auto work = memory_stream::connect();
            of(entry).serve(std::move(work.dialed), ends);
            on_work(context, work.accepted.release(), {});
        };
        return loop::current().schedule({}, supply).release();
    }

    static void forward_work(culvert_service* service, culvert_stream* work,
                             const culvert_endpoints* /*user*/) {
        of(service).local_service_.add(stream(work));
    }

    void serve(stream work, const culvert_endpoints& user) {
        if (online_) {
            type_->serve(service_.get(), work.release(), &user);
        }
    }

    const culvert_proxy* type_;
    bool online_ = true;
    std::string announced_;
    backlog local_service_;
    handle service_;
    handle entry_;
};

} // namespace culvert::test
