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

} // namespace

public_proxy::public_proxy(shared_state& shared, card_ptr owner, recipe made_from, holdings& held)
    : shared_(&shared), owner_(std::move(owner)), recipe_(std::move(made_from)), held_(&held),
      route_(std::make_shared<route>(shared.setup, value(recipe_.definition.get()),
                                     owner_->terms.run_id, recipe_.revision)) {
    path().counters()->kept = held.in_use;
    const auto tools = shared.setup.get();
    try {
        entry_.reset(checked(recipe_.type->table<culvert_proxy>().open_entry, this,
                             recipe_.definition.get(), tools->config().raw()));
    } catch (const failure&) {
        std::rethrow_exception(conflict_ ? conflict_ : std::current_exception());
    }
}

public_proxy::~public_proxy() = default;

bool public_proxy::has_only_allowed_ports(value config) const {
    return std::ranges::all_of(ports_, [&](auto port) { return ports::allows(config, port); });
}

public_port public_proxy::listen(std::uint16_t port, stream_handler on_user) {
    return lease([&](value config) {
        return shared_->tcp_ports.lease({port, route_->proxy_name, owner_, std::move(on_user)},
                                        config);
    });
}

handle public_proxy::listen_shared(std::uint16_t port, std::string_view name, culvert_router router,
                                   stream_handler on_user) {
    const auto take = [&](value config) {
        return public_port{
            shared_->routed_ports.lease({port, std::string(name), owner_, std::move(on_user)},
                                        {recipe_.type, router}, config),
            port};
    };
    return lease(take).lease;
}

/// The lease counts against `maxPortsPerClient` while it lasts.
public_port public_proxy::lease(const std::function<public_port(value)>& take) {
    const auto tools = shared_->setup.get();
    if (const auto most = tools->config()["maxPortsPerClient"].integer();
        held_->limited && most > 0 && std::cmp_greater_equal(held_->ports, most)) {
        throw failure("exceed the max_ports_per_client");
    }
    try {
        auto leased = take(tools->config());
        ++held_->ports;
        auto give_back = [this, place = ports_.insert(leased.number),
                          inner = std::move(leased.lease)] {
            ports_.erase(place);
            --held_->ports;
        };
        return {box<on_exit<decltype(give_back)>>(std::move(give_back)), leased.number};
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
