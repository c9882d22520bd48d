#include "server/public_proxy.hpp"

#include "io/await.hpp"
#include "io/hand_over.hpp"
#include "io/log.hpp"
#include "server/client_session.hpp"

namespace culvert::server {
namespace {

constexpr auto client_offline = "client offline";

io::task<> serve_user(work_supply& supply, std::shared_ptr<const route> way, io::tunnel_end meaning,
                      stream user) {
    const endpoints ends{.source = user.peer(), .destination = user.local()};
    try {
        auto work = co_await supply.start(way, ends);
        io::relay(std::move(user), std::move(work), meaning, way->path.counters());
    } catch (const failure& cause) {
        log::warn("{} {} (user {})", way->path.label(), cause.what(), to_text(ends.source));
    }
}

/// A work connection on its way to the loop that asked for it.
struct delivery {
    io::loop* destination = &io::loop::current();
    stream work;
    std::string problem = client_offline;
};

io::task<> deliver_work(work_supply& supply, std::shared_ptr<const route> way, endpoints user,
                        delivery* parcel, io::ticket waiting) {
    try {
        auto work = co_await supply.start(std::move(way), user);
        io::hand_over(std::move(work), *parcel->destination,
                      [parcel, waiting](stream arrived) { parcel->work = std::move(arrived); });
    } catch (const failure& cause) {
        parcel->problem = cause.what();
    }
}

io::task<stream> fetch_work(card_ptr owner, std::shared_ptr<const route> way, endpoints user) {
    const auto parcel = std::make_shared<delivery>();
    std::function<void(io::ticket)> errand = [=, parcel = parcel.get()](const io::ticket& waiting) {
        if (auto* supply = owner->live != nullptr ? owner->live->supply() : nullptr) {
            owner->live->spawn(deliver_work(*supply, way, user, parcel, waiting));
        }
    };
    co_await io::visit(*owner->home, std::move(errand), parcel);
    if (!parcel->work) {
        throw failure(parcel->problem);
    }
    co_return std::move(parcel->work);
}

/// Counts against `maxPortsPerClient` while it lasts.
class counted_lease : pinned {
public:
    counted_lease(handle lease, std::size_t& count) noexcept
        : lease_(std::move(lease)), count_(&count) {
        ++*count_;
    }
    ~counted_lease() { --*count_; }

private:
    handle lease_;
    std::size_t* count_;
};

} // namespace

public_proxy::public_proxy(shared_state& shared, card_ptr owner, value definition,
                           std::size_t& ports_held)
    : shared_(&shared), owner_(std::move(owner)), ports_held_(&ports_held) {
    const auto tools = shared.setup;
    const auto name = definition["name"].text();
    name_ = shared.proxy_names.take(name, owner_, fmt::format("proxy [{}] already exists", name));
    route_ = std::make_shared<route>(tools, definition, owner_->terms.run_id);

    const auto& type = tools->configuration()
                           .plugins()
                           .find(CULVERT_PROXY_ID, definition["type"].text())
                           ->table<culvert_proxy>();
    try {
        entry_.reset(checked(type.open_entry, this, definition.raw(), tools->config().raw()));
    } catch (const failure&) {
        std::rethrow_exception(conflict_ ? conflict_ : std::current_exception());
    }
}

public_proxy::~public_proxy() = default;

public_port public_proxy::listen(std::uint16_t port, stream_handler on_user) {
    const auto tools = shared_->setup;
    if (const auto most = tools->config()["maxPortsPerClient"].integer();
        most > 0 && std::cmp_greater_equal(*ports_held_, most)) {
        throw failure("exceed the max_ports_per_client");
    }
    try {
        auto leased = shared_->tcp_ports.lease(
            {port, route_->proxy_name, owner_, std::move(on_user)}, tools->config());
        return {box<counted_lease>(std::move(leased.lease), *ports_held_), leased.number};
    } catch (const conflict&) {
        conflict_ = std::current_exception();
        throw;
    }
}

void public_proxy::announce(std::string_view address) {
    address_ = address;
}

void public_proxy::forward_user(stream user) {
    io::hand_over(std::move(user), *owner_->home, [owner = owner_, way = route_](stream arrived) {
        if (auto* supply = owner->live != nullptr ? owner->live->supply() : nullptr) {
            owner->live->spawn(
                serve_user(*supply, way, owner->terms.end_of_work(), std::move(arrived)));
        } else {
            log::warn("{} {}", way->path.label(), client_offline);
        }
    });
}

handle public_proxy::request_work(const endpoints& user, outcome_handler on_work) {
    return io::report_outcome(fetch_work(owner_, route_, user), std::move(on_work));
}

} // namespace culvert::server
