// A host for unit tests. It loads a built plugin through the C ABI, as Culvert does, and stands in
// for all that is around it, with no socket, thread or real time:
//
//     culvert::test::host host(CULVERT_PLUGIN_FILE);
//     auto proxy = host.open_proxy("mine", {{"remotePort", 6000}});
//     auto user = host.connect(6000);
//     user.send("hello");
//     expect_equal(proxy.accept().receive(), "hello");
#pragma once

#include <culvert/abi/front.h>
#include <culvert/abi/log.h>
#include <culvert/abi/lookup.h>
#include <culvert/abi/seed.h>
#include <culvert/abi/threads.h>
#include <culvert/test/datagrams.hpp>
#include <culvert/test/instances.hpp>
#include <culvert/test/visitor.hpp>

#include <dlfcn.h>

namespace culvert::test {

/// It must outlive all that it makes. What fails throws `failure`.
class host : public one_at_a_time<host> {
public:
    explicit host(const std::string& plugin_file)
        : library_(dlopen(plugin_file.c_str(), RTLD_NOW | RTLD_LOCAL)), plugin_(enter()) {}

    /// Offloaded work cannot be cancelled, so it gets to finish.
    ~host() { run(); }

    [[nodiscard]] proxy open_proxy(const char* type, const json& keys = {},
                                   const json& server_config = {}) const {
        return {find<culvert_proxy>(CULVERT_PROXY_ID, type), keys, server_config};
    }

    [[nodiscard]] visitor open_visitor(const char* type, const json& keys,
                                       const json& client_config = {}) const {
        return {find<culvert_visitor_type>(CULVERT_VISITOR_ID, type), keys, client_config};
    }

    /// It serves until the handle is released.
    [[nodiscard]] handle open_front(const char* name, const json& server_config) const {
        return handle(
            checked(find<culvert_front>(CULVERT_FRONT_ID, name).open, server_config.raw()));
    }

    [[nodiscard]] auth open_auth(const char* method, culvert_side side,
                                 const json& config = {}) const {
        return {find<culvert_auth>(CULVERT_AUTH_ID, method), side, config};
    }

    [[nodiscard]] layer open_layer(const char* name, culvert_side side,
                                   const json& config = {}) const {
        return {find<culvert_layer>(CULVERT_LAYER_ID, name), side, config};
    }

    [[nodiscard]] transport open_transport(const char* name, const json& server_config) const {
        return {find<culvert_transport>(CULVERT_TRANSPORT_ID, name), server_config};
    }

    /// A user of a port on which the plugin listens.
    [[nodiscard]] peer connect(std::uint16_t port, const connection_options& options = {}) {
        if (!is_listening(port)) {
            throw failure("nothing listens on port " + std::to_string(port));
        }
        return peer(network_.connect(port, options));
    }

    [[nodiscard]] bool is_listening(std::uint16_t port) const {
        return network_.is_listening(port);
    }

    void begin_shutdown() { loop_.shutdown.give(); }
    /// Lets the plugin look up `table`, as if another plugin provided it.
    void offer(const std::string& interface_id, const std::string& name, const void* table) {
        offers_[{interface_id, name}] = table;
    }

    void run() { loop_.run(); }
    void advance(loop::duration span) { loop_.advance(span); }

    /// All that the plugin has logged, a line for each message.
    [[nodiscard]] const std::string& log() const noexcept { return log_; }

    /// Until this is 0, Culvert would keep a replaced plugin loaded.
    [[nodiscard]] std::uint64_t loose_objects() const {
        const bool counts = plugin_->size > offsetof(culvert_plugin, loose_objects) &&
                            plugin_->loose_objects != nullptr;
        return counts ? plugin_->loose_objects() : 0;
    }

private:
    struct unloader {
        void operator()(void* library) const noexcept { dlclose(library); }
    };

    static const void* find_table(const char* interface_id) {
        static constexpr culvert_log log_table{sizeof log_table, write_log};
        static constexpr culvert_lookup lookup_table{sizeof lookup_table, look_up};
        static constexpr culvert_seeds seed_table{sizeof seed_table, seed};
        const std::map<std::string_view, const void*> tables{
            {CULVERT_LOG_ID, &log_table},
            {CULVERT_LOOP_ID, &loop::table()},
            {CULVERT_NET_ID, &network::table()},
            {CULVERT_PROXY_HOST_ID, &proxy::table()},
            {CULVERT_ROUTES_ID, &routes::table()},
            {CULVERT_VALUES_ID, &json::table()},
            {CULVERT_DATAGRAMS_ID, &datagrams::table()},
            {CULVERT_LOOKUP_ID, &lookup_table},
            {CULVERT_SEEDS_ID, &seed_table},
            {CULVERT_THREADS_ID, &threads_table()},
            {CULVERT_VISITOR_HOST_ID, &visitor::table()},
            {CULVERT_SESSIONS_ID, &visitor::session_table()},
        };
        return tables.contains(interface_id) ? tables.at(interface_id) : nullptr;
    }

    /// There is one loop.
    static const culvert_threads& threads_table() {
        static constexpr auto only = [] {
            return reinterpret_cast<culvert_thread*>(&loop::current());
        };
        static constexpr culvert_threads functions{
            .size = sizeof functions,
            .current = only,
            .next = only,
            .post = [](culvert_thread* /*there*/, culvert_callback work,
                       void* context) { loop::current().post([=] { work(context); }); },
            .send_stream = [](culvert_thread* /*there*/, culvert_stream* moving,
                              culvert_on_stream on_arrival,
                              void* context) { on_arrival(context, moving); },
        };
        return functions;
    }

    static culvert_handle* look_up(const char* interface_id, culvert_text name,
                                   culvert_on_found on_found, void* context) {
        const auto offered = current().offers_.find({interface_id, std::string(view(name))});
        const void* table = offered != current().offers_.end() ? offered->second : nullptr;
        const auto reason = text(table != nullptr ? "" : "no plugin provides it");
        return loop::current().schedule({}, [=] { on_found(context, table, reason); }).release();
    }

    static culvert_text seed(culvert_text /*name*/) {
        return text("the test host's seed of 32 bytes");
    }

    static void write_log(culvert_level /*level*/, culvert_text message) {
        current().log_.append(view(message)).push_back('\n');
    }

    [[nodiscard]] const culvert_plugin* enter() const {
        void* entry = library_ ? dlsym(library_.get(), "culvert_plugin_entry") : nullptr;
        if (entry == nullptr) {
            throw failure(dlerror()); // NOLINT(concurrency-mt-unsafe): it is per thread in glibc.
        }
        static constexpr culvert_host offered{sizeof offered, find_table};
        const auto* plugin = reinterpret_cast<decltype(&culvert_plugin_entry)>(entry)(&offered);
        if (plugin == nullptr) {
            throw failure("the plugin cannot work with this host");
        }
        return plugin;
    }

    template <class Table>
    [[nodiscard]] const Table& find(const char* interface_id, const char* name) const {
        const void* table = plugin_->find(interface_id, name);
        if (table == nullptr) {
            throw failure(std::string("the plugin has no ") + interface_id + " called " + name);
        }
        return *static_cast<const Table*>(table);
    }

    std::string log_;
    std::unique_ptr<void, unloader> library_;
    loop loop_;
    network network_;
    datagrams datagrams_;
    std::map<std::pair<std::string, std::string>, const void*> offers_;
    routes routes_;
    const culvert_plugin* plugin_;
};

} // namespace culvert::test
