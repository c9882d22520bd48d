#include "server/forwarding.hpp"

#include "io/await.hpp"
#include "io/hand_over.hpp"
#include "io/log.hpp"
#include "io/tap.hpp"
#include "plugin/host.hpp"
#include "server/client_session.hpp"

namespace culvert::server {
namespace {

constexpr auto client_offline = "client offline";

/// Null if the session cannot give work connections. Only for use on its loop.
work_supply* supply_of(const target& proxy) {
    return proxy.owner->live != nullptr ? proxy.owner->live->supply() : nullptr;
}

void start_relay(const target& proxy, stream user, stream work) {
    io::relay(std::move(user), std::move(work), proxy.owner->terms.end_of_work(),
              proxy.path.counters());
}

void log_failure(const target& proxy, const failure& cause, const endpoints& user) {
    log::warn("{} {} (user {})", proxy.path.label(), cause.what(), to_text(user.source));
}

io::task<> serve_user(work_supply& supply, target_ptr proxy, stream user) {
    const endpoints ends{.source = user.peer(), .destination = user.local()};
    try {
        auto work = co_await supply.start(proxy, ends);
        start_relay(*proxy, std::move(user), std::move(work));
    } catch (const failure& cause) {
        log_failure(*proxy, cause, ends);
    }
}

/// A work connection on its way to the loop that asked for it.
struct delivery {
    io::loop* destination = &io::loop::current();
    stream work;
    std::string problem = client_offline;
};

io::task<> deliver_work(work_supply& supply, target_ptr proxy, endpoints user, delivery* parcel,
                        io::ticket waiting) {
    try {
        auto work = co_await supply.start(std::move(proxy), user);
        io::hand_over(std::move(work), *parcel->destination,
                      [parcel, waiting](stream arrived) { parcel->work = std::move(arrived); });
    } catch (const failure& cause) {
        parcel->problem = cause.what();
    }
}

/// Drops the work connection, unless the client says that its local service has answered.
io::task<> await_dial_report(const target& proxy, delivery& parcel) {
    try {
        char report = 0;
        co_await io::read_exactly(parcel.work, {&report, 1})
            .within(proxy.patience, CULVERT_FAILURE_UNANSWERED);
    } catch (const failure& cause) {
        parcel.work.reset();
        parcel.problem = cause.what();
        if (parcel.problem != CULVERT_FAILURE_UNANSWERED) {
            parcel.problem.insert(0, "local service refused: ");
        }
    }
}

io::task<stream> fetch_counted_work(target_ptr proxy, endpoints user) {
    auto work = co_await fetch_work(proxy, user);
    co_return io::with_counters(std::move(work), proxy->path.counters());
}

io::task<> try_member(routes::choice way, stream user) {
    const auto& proxy = way.chosen->proxy;
    const endpoints ends{.source = user.peer(), .destination = user.local()};
    try {
        auto work = co_await fetch_work(proxy, ends);
        start_relay(*proxy, std::move(user), std::move(work));
    } catch (const failure& cause) {
        log_failure(*proxy, cause, ends);
        if (const auto other = way.next()) {
            forward_user(other, std::move(user));
        }
    }
}

class found_route final : public culvert_route {
public:
    explicit found_route(routes::choice way) noexcept : way_(std::move(way)) {}

    static culvert_route* unless_empty(routes::choice way) {
        return way ? new found_route(std::move(way)) : nullptr;
    }

    [[nodiscard]] culvert_route* alternative() const override { return unless_empty(way_.next()); }
    [[nodiscard]] culvert_route* copy() const override { return unless_empty(way_); }
    [[nodiscard]] bool is_open() const override { return proxy().is_open(); }
    [[nodiscard]] io::loop& home() const override { return *proxy().owner->home; }

    [[nodiscard]] const culvert_value* definition() const override {
        return proxy().definition.get();
    }

    [[nodiscard]] bool peer_has(std::string_view extension) const override {
        return proxy().owner->terms.has(extension);
    }

    void forward_user(stream user) const override { server::forward_user(way_, std::move(user)); }

    [[nodiscard]] handle request_work(const endpoints& user,
                                      outcome_handler on_work) const override {
        return server::request_work(way_.chosen->proxy, user, std::move(on_work));
    }

    void relay(stream user, stream work) const override {
        io::relay(std::move(user), std::move(work), proxy().owner->terms.end_of_work(), nullptr);
    }

    [[nodiscard]] culvert_handle* attachment(const void* tag) const override {
        return proxy().attachment(tag);
    }

    void attach(const void* tag, handle state) const override {
        proxy().attach(tag, std::move(state));
    }

    [[nodiscard]] culvert_session& session() const override { return *proxy().owner->for_plugins; }

    void admit(const std::string& user, const culvert_signature* signature) const override {
        check_visitor(proxy(), user, signature);
    }

private:
    [[nodiscard]] const target& proxy() const noexcept { return *way_.chosen->proxy; }

    routes::choice way_;
};

class published_routes final : public plugin::route_finder {
public:
    explicit published_routes(routes& all) noexcept : all_(&all) {}

    [[nodiscard]] culvert_route* find(const culvert_route_key& key,
                                      bool takes_turn) const override {
        return found_route::unless_empty(all_->find(key_from(key), takes_turn));
    }

private:
    routes* all_;
};

} // namespace

void forward_user(const target_ptr& proxy, stream user) {
    io::hand_over(std::move(user), *proxy->owner->home, [proxy](stream arrived) {
        if (auto* supply = supply_of(*proxy)) {
            proxy->owner->live->spawn(serve_user(*supply, proxy, std::move(arrived)));
        } else {
            log::warn("{} {}", proxy->path.label(), client_offline);
        }
    });
}

void forward_user(const routes::choice& way, stream user) {
    if (!way.among) {
        forward_user(way.chosen->proxy, std::move(user));
        return;
    }
    io::hand_over(std::move(user), *way.chosen->proxy->owner->home, [way](stream arrived) {
        io::loop::current().tasks().spawn(try_member(way, std::move(arrived)));
    });
}

io::task<stream> fetch_work(target_ptr proxy, endpoints user) {
    const auto parcel = std::make_shared<delivery>();
    std::function<void(io::ticket)> errand = [=, parcel = parcel.get()](const io::ticket& waiting) {
        if (auto* supply = supply_of(*proxy)) {
            proxy->owner->live->spawn(deliver_work(*supply, proxy, user, parcel, waiting));
        }
    };
    co_await io::visit(*proxy->owner->home, std::move(errand), parcel);
    if (parcel->work && !proxy->group.empty() && proxy->owner->terms.has(session::dial_reports)) {
        co_await await_dial_report(*proxy, *parcel);
    }
    if (!parcel->work) {
        if (parcel->problem == CULVERT_FAILURE_UNANSWERED) {
            proxy->rest();
        }
        throw failure(parcel->problem);
    }
    co_return std::move(parcel->work);
}

handle request_work(target_ptr proxy, const endpoints& user, outcome_handler on_work) {
    return io::report_outcome(fetch_counted_work(std::move(proxy), user), std::move(on_work));
}

handle publish(routes& all) {
    return box<published_routes>(all);
}

} // namespace culvert::server
