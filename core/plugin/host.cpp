#include "plugin/host.hpp"

#include "io/await.hpp"
#include "io/block_pool.hpp"
#include "io/datagram_table.hpp"
#include "io/dial.hpp"
#include "io/log.hpp"
#include "io/shared_listener.hpp"
#include "io/shutdown.hpp"
#include "io/system.hpp"
#include "io/threads_table.hpp"
#include "plugin/lookup.hpp"
#include "plugin/values.hpp"

#include <culvert/abi/loop.h>
#include <culvert/abi/seed.h>

#include <mutex>

namespace culvert {
namespace {

constexpr culvert_log log_table{
    .size = sizeof(culvert_log),
    .write = [](culvert_level level,
                culvert_text message) noexcept { log::write(level, view(message)); },
};

constexpr culvert_loop loop_table{
    .size = sizeof(culvert_loop),
    .make_timer =
        [](culvert_callback on_expiry, void* context) noexcept {
            return box<io::timer>(callback<>{on_expiry, context}).release();
        },
    .start_timer =
        [](culvert_handle* raw, std::uint64_t delay_us) noexcept {
            auto& timer = unbox<io::timer>(raw);
            delay_us == 0 ? timer.defer() : timer.start(std::chrono::microseconds(delay_us));
        },
    .offload =
        [](culvert_callback work, culvert_callback done, void* context) noexcept {
            io::loop::current().offload(callback<>{work, context}, callback<>{done, context});
        },
    .borrow = io::borrow_block,
    .give_back = io::give_back_block,
    .watch_shutdown =
        [](culvert_callback on_shutdown, void* context) noexcept {
            return io::watch_shutdown({on_shutdown, context}).release();
        },
};

culvert_text seed_for(culvert_text name) noexcept {
    static std::mutex lock;
    static std::map<std::string, std::string> seeds;
    const std::scoped_lock guard(lock);
    return text(seeds.try_emplace(std::string(view(name)), io::random_bytes(32)).first->second);
}

constexpr culvert_seeds seed_table{.size = sizeof(culvert_seeds), .seed = seed_for};

tcp_options from_raw(const culvert_tcp_options& raw) {
    const bool has_local_ip = raw.size > offsetof(culvert_tcp_options, local_ip);
    return {.host = std::string(view(raw.host)),
            .port = raw.port,
            .timeout = std::chrono::milliseconds(raw.timeout_ms),
            .keepalive = std::chrono::seconds(raw.keepalive_s),
            .unsent_limit = raw.unsent_limit,
            .local_ip = std::string(has_local_ip ? view(raw.local_ip) : "")};
}

constexpr culvert_net net_table{
    .size = sizeof(culvert_net),
    .listen =
        [](const culvert_tcp_options* options, culvert_on_stream on_accept, void* context,
           culvert_error* error) noexcept {
            return guarded(error, [&] {
                const auto deliver = [=](stream user, std::string_view /*first_bytes*/) {
                    on_accept(context, user.release());
                };
                return io::share_listener(from_raw(*options), nullptr, deliver).release();
            });
        },
    .dial =
        [](const culvert_tcp_options* options, culvert_on_outcome on_dialed,
           void* context) noexcept {
            return io::report_outcome(io::dial(from_raw(*options)), as_handler(on_dialed, context))
                .release();
        },
    .listen_for =
        [](const culvert_tcp_options* options, culvert_port_claimer claim,
           culvert_on_claimed on_accept, void* context, culvert_error* error) noexcept {
            return guarded(error, [&] {
                const auto ask = [=](std::string_view first_bytes) {
                    return static_cast<port_claim>(claim(context, text(first_bytes)));
                };
                return io::share_listener(from_raw(*options), ask, as_handler(on_accept, context))
                    .release();
            });
        },
};

const void* find_table(const char* interface_id) noexcept {
    const std::initializer_list<std::pair<std::string_view, const void*>> tables{
        {CULVERT_DATAGRAMS_ID, &io::datagram_table()},
        {CULVERT_LOG_ID, &log_table},
        {CULVERT_LOOKUP_ID, &plugin::lookup_table()},
        {CULVERT_LOOP_ID, &loop_table},
        {CULVERT_NET_ID, &net_table},
        {CULVERT_PROXY_HOST_ID, &plugin::proxy_table()},
        {CULVERT_ROUTES_ID, &plugin::routes_table()},
        {CULVERT_SEEDS_ID, &seed_table},
        {CULVERT_SESSIONS_ID, &plugin::sessions_table()},
        {CULVERT_THREADS_ID, &io::threads_table()},
        {CULVERT_VALUES_ID, &plugin::values_table()},
        {CULVERT_VISITOR_HOST_ID, &plugin::visitor_table()},
    };
    for (const auto& [id, table] : tables) {
        if (id == interface_id) {
            return table;
        }
    }
    return nullptr;
}

} // namespace

const culvert_host& host() noexcept {
    static constexpr culvert_host table{sizeof(culvert_host), find_table};
    return table;
}

} // namespace culvert
