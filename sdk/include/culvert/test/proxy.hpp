// Both halves of one proxy, joined as a server and a client would join them:
//
//     host.connect(port) -> entry -> work connection -> service -> proxy.accept()
#pragma once

#include <culvert/test/json.hpp>
#include <culvert/test/network.hpp>
#include <culvert/test/peer.hpp>

#include <set>

namespace culvert::test {

/// What is behind a culvert_entry, a culvert_service and a route. Routes and holds share it.
struct proxy_state : std::enable_shared_from_this<proxy_state> {
    static proxy_state& of(void* opaque) noexcept { return *static_cast<proxy_state*>(opaque); }

    /// A relay changes no byte, so the user's stream stands in for the work connection.
    void forward(stream user) const {
        const culvert_endpoints ends{user.peer(), user.local()};
        if (online) {
            type->serve(service.get(), user.release(), &ends);
        }
    }

    [[nodiscard]] handle request_work(const culvert_endpoints& user, outcome_handler on_work) {
        return loop::current().schedule(
            {}, [self = shared_from_this(), user, on_work = std::move(on_work)] {
                if (!self->online) {
                    on_work({}, "client offline");
                    return;
                }
                auto work = memory_stream::connect();
                self->type->serve(self->service.get(), work.dialed.release(), &user);
                on_work(std::move(work.accepted), {});
            });
    }

    [[nodiscard]] std::int32_t has(culvert_text extension) const {
        return extensions.contains(view(extension)) ? 1 : 0;
    }

    const culvert_proxy* type = nullptr;
    json keys;
    json config;
    bool online = true;
    std::string announced;
    std::set<std::string, std::less<>> extensions;
    std::map<std::string, std::uint64_t> counters;
    std::map<const void*, handle> attachments;
    notice closing;
    backlog local_service;
    handle service;
};

class proxy : pinned {
public:
    /// `config` stands for that of both ends. Throws `failure` if either half refuses.
    proxy(const culvert_proxy& type, const json& keys, const json& config) {
        state_->type = &type;
        state_->keys = keys;
        state_->config = config;
        state_->service.reset(checked(type.open_service, as<culvert_service>(), keys.raw()));
        entry_.reset(checked(type.open_entry, as<culvert_entry>(), keys.raw(), config.raw()));
    }

    ~proxy() {
        state_->closing.give();
        std::exchange(state_->attachments, {}).clear();
    }

    /// The public address that the client was told.
    [[nodiscard]] const std::string& announced() const noexcept { return state_->announced; }

    /// The local service's end of the next connection. Throws `failure` if there is none.
    [[nodiscard]] peer accept() { return state_->local_service.accept(); }
    [[nodiscard]] std::size_t waiting() { return state_->local_service.waiting(); }

    /// From now on there are no work connections.
    void lose_client() noexcept { state_->online = false; }

    /// From now on both halves are told that the peer has this extension.
    void agree_on(std::string extension) { state_->extensions.insert(std::move(extension)); }

    /// What both halves have counted under that name.
    [[nodiscard]] std::uint64_t count(const std::string& counter) {
        return state_->counters[counter];
    }

    [[nodiscard]] static const culvert_proxy_host& table() noexcept {
        static constexpr auto has = [](auto* half, culvert_text extension) {
            return of(half).has(extension);
        };
        static constexpr auto add = [](auto* half, culvert_text counter, std::uint64_t by) {
            of(half).counters[std::string(view(counter))] += by;
        };
        static constexpr culvert_proxy_host functions{
            .size = sizeof functions,
            .listen = listen,
            .announce = [](culvert_entry* entry,
                           culvert_text address) { of(entry).announced = view(address); },
            .forward_user = [](culvert_entry* entry,
                               culvert_stream* user) { of(entry).forward(stream(user)); },
            .request_work = request_work,
            .forward_work =
                [](culvert_service* service, culvert_stream* work, const culvert_endpoints*) {
                    of(service).local_service.add(stream(work));
                },
            .listen_shared = listen_shared,
            .lease_port = lease_port,
            .client_has = has,
            .server_has = has,
            .count_on_entry = add,
            .count_on_service = add,
            .count_traffic = [](culvert_service*, culvert_stream* work) { return work; },
            .proxy_header = [](culvert_service*, const culvert_endpoints*, std::int32_t, char*,
                               std::size_t) { return std::size_t{0}; },
            .hold_service =
                [](culvert_service* service) {
                    return box<std::shared_ptr<void>>(of(service).shared_from_this()).release();
                },
            .client_config = [](culvert_service* service) { return of(service).config.raw(); },
            .watch_service =
                [](culvert_service* service, culvert_callback on_retired, void* context) {
                    return of(service).closing.watch(on_retired, context);
                },
        };
        return functions;
    }

private:
    template <class Opaque>
    Opaque* as() noexcept {
        return reinterpret_cast<Opaque*>(state_.get());
    }

    static proxy_state& of(void* opaque) noexcept { return proxy_state::of(opaque); }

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

    static culvert_handle* lease_port(culvert_entry* /*entry*/, culvert_text /*protocol*/,
                                      std::uint16_t* port, culvert_binder open, void* context,
                                      culvert_error* error) {
        *port = open(context, *port);
        if (*port == 0) {
            set_error(*error, "port unavailable");
            return nullptr;
        }
        return box<std::uint16_t>(*port).release();
    }

    static culvert_handle* request_work(culvert_entry* entry, const culvert_endpoints* user,
                                        culvert_on_outcome on_work, void* context) {
        const auto ends = user != nullptr ? *user : culvert_endpoints{};
        return of(entry).request_work(ends, as_handler(on_work, context)).release();
    }

    std::shared_ptr<proxy_state> state_ = std::make_shared<proxy_state>();
    handle entry_;
};

} // namespace culvert::test
