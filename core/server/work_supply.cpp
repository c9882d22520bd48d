#include "server/work_supply.hpp"

#include "io/await.hpp"

namespace culvert::server {
namespace {

using namespace std::chrono_literals;

/// How many spares beyond `poolCount` are kept, as in frp.
constexpr std::size_t pool_slack = 10;

/// frpc does not retry a dial that failed, so a request that gets no answer is repeated.
constexpr auto reminder_interval = 2s;

bool is_quiet(stream& work) {
    char unexpected = 0;
    return work.read({&unexpected, 1}) == CULVERT_AGAIN;
}

wire::message announcement_of(const target& way, const endpoints& user, bool packed) {
    wire::start_work_conn start{.proxy_name = way.proxy_name,
                                .src_port = user.source.port,
                                .dst_port = user.destination.port,
                                .revision = way.revision,
                                .packed = packed};
    if (user.source.port != 0) {
        start.src_addr = ip_text(user.source);
    }
    if (user.destination.port != 0) {
        start.dst_addr = ip_text(user.destination);
    }
    return start;
}

} // namespace

work_supply::work_supply(session::control& control, const session::terms& terms, stream* carrier,
                         std::size_t pool_count)
    : control_(&control), terms_(&terms), carrier_(carrier),
      pool_count_(carrier != nullptr ? 0 : pool_count) {
    for (std::size_t count = 0; count < pool_count_; ++count) {
        request();
    }
}

io::task<stream> work_supply::start(target_ptr way, endpoints user) {
    const auto announcement = announcement_of(*way, user, carrier_ != nullptr);
    auto work =
        co_await start_any(*way, announcement).within(way->patience, CULVERT_FAILURE_UNANSWERED);
    if (way->bare_signals && user.source.port == 0) {
        co_return work;
    }
    co_return way->path.open(std::move(work), terms_->secret);
}

io::task<stream> work_supply::start_any(const target& way, const wire::message& announcement) {
    stream work;
    if (carrier_ != nullptr) {
        if (carrier_->open(way.patience, work) <= 0) {
            throw failure("client offline: " + carrier_->why_cut());
        }
        co_await session::write_message(work, announcement);
        co_return work;
    }
    for (auto tries_left = pool_count_ + pool_slack;; --tries_left) {
        work = co_await take();
        try {
            if (!is_quiet(work)) {
                throw io::ended_early();
            }
            co_await session::write_message(work, announcement);
            co_return work;
        } catch (const failure& cause) {
            if (tries_left == 0) {
                throw failure(std::string("no usable work connection: ") + cause.what());
            }
        }
    }
}

io::task<stream> work_supply::take() {
    for (auto owed = 1 + std::exchange(lost_, 0); owed > 0; --owed) {
        request();
    }
    if (spares_.empty()) {
        co_return co_await wait_in_line();
    }
    auto work = std::move(spares_.front().work);
    work.on_ready({});
    spares_.pop_front();
    co_return work;
}

io::task<stream> work_supply::wait_in_line() {
    io::slot<stream> given;
    const auto place = line_.insert(line_.end(), &given);
    const on_exit leave([&] { line_.erase(place); });
    if (!reminder_.running()) {
        reminder_.start(reminder_interval);
    }
    co_return co_await given.take();
}

void work_supply::ask_again() {
    for (auto count = std::min(line_.size(), pool_slack); count > 0; --count) {
        request();
        reminder_.start(reminder_interval);
    }
}

bool work_supply::offer(stream& work) {
    if (!line_.empty()) {
        reminder_.start(reminder_interval);
        line_.front()->fill(std::move(work));
    } else if (spares_.size() < pool_count_ + pool_slack) {
        auto& added = spares_.emplace_back(spare{this, std::move(work)});
        added.work.on_ready(bind<&spare::on_ready>(&added));
    } else {
        return false;
    }
    return true;
}

void work_supply::request() {
    control_->send(wire::req_work_conn{});
}

void work_supply::spare::on_ready(std::uint32_t /*events*/) {
    if (!is_quiet(work)) {
        auto* const from = pool;
        from->lost_ = std::min(from->lost_ + 1, from->pool_count_);
        from->spares_.remove_if([leaving = this](const spare& each) { return &each == leaving; });
    }
}

} // namespace culvert::server
