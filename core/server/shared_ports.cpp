#include "server/shared_ports.hpp"

#include "io/await.hpp"
#include "io/hand_over.hpp"
#include "io/log.hpp"

namespace culvert::server {
namespace {

constexpr std::size_t most_first_bytes = 16 << 10;
constexpr std::size_t longest_name = 512;
constexpr std::chrono::seconds naming_patience{10};

} // namespace

handle shared_ports::lease(ports::request asked, router routing, value config) {
    const auto number = asked.port;
    if (number == 0 || !ports::allows(config, number)) {
        throw failure(number == 0 ? "a shared port must be given" : "port not allowed");
    }
    auto claim = holders_.take(fmt::format("{}/{}", number, asked.proxy_name), asked.holder,
                               "router config conflict");

    const std::scoped_lock guard(lock_);
    auto open = ports_.find(number);
    if (open == ports_.end()) {
        const auto on_user = [this, number](stream user) {
            io::loop::current().tasks().spawn(route(number, std::move(user)));
        };
        auto listening = all_->lease({.port = number, .on_user = on_user}, config).lease;
        open = ports_
                   .emplace(number,
                            port{.host = ports::host_in(config), .listening = std::move(listening)})
                   .first;
    } else if (open->second.routing.type->name != routing.type->name ||
               open->second.host != ports::host_in(config)) {
        throw failure("port already used");
    }
    const auto leased =
        std::make_shared<destination>(destination{.on_user = std::move(asked.on_user)});
    open->second.routing = std::move(routing);
    open->second.names[asked.proxy_name] = leased;

    // Later, so that a successor which takes the name in this same turn misses no user.
    auto give_back = [this, number, name = asked.proxy_name, leased, claim = std::move(claim)] {
        leased->on_user = nullptr;
        leased->home->post([this, number, name, leased] { release(number, name, leased); });
    };
    return box<on_exit<decltype(give_back)>>(std::move(give_back));
}

void shared_ports::release(std::uint16_t number, const std::string& name,
                           const std::shared_ptr<destination>& leased) {
    const std::scoped_lock guard(lock_);
    if (const auto open = ports_.find(number); open != ports_.end()) {
        auto& names = open->second.names;
        if (const auto listed = names.find(name);
            listed != names.end() && listed->second == leased) {
            names.erase(listed);
            open->second.home->post([this, number] { close_if_unused(number); });
        }
    }
}

void shared_ports::close_if_unused(std::uint16_t number) {
    const std::scoped_lock guard(lock_);
    if (const auto open = ports_.find(number);
        open != ports_.end() && open->second.names.empty() && open->second.home->is_current()) {
        ports_.erase(open);
    }
}

io::task<> shared_ports::route(std::uint16_t number, stream user) {
    const auto from = user.peer();
    try {
        const auto name =
            co_await read_name(number, user).within(naming_patience, "it names no proxy in time");
        send(number, name, std::move(user));
    } catch (const failure& cause) {
        log::debug("user {} of port {}: {}", to_text(from), number, cause.what());
    }
}

io::task<std::string> shared_ports::read_name(std::uint16_t number, stream& user) {
    std::string first_bytes(longest_name, '\0');
    std::string name(longest_name, '\0');
    status found = CULVERT_AGAIN;
    for (std::size_t known = 0; found == CULVERT_AGAIN && known < most_first_bytes;) {
        first_bytes.resize(std::clamp(2 * known, first_bytes.size(), most_first_bytes));
        known = co_await io::preview(user, first_bytes, known);

        std::unique_lock guard(lock_);
        const auto open = ports_.find(number);
        if (open == ports_.end()) {
            throw failure("the port has closed");
        }
        const auto routing = open->second.routing;
        guard.unlock();
        found = routing.find_name({first_bytes.data(), known}, name.data(), name.size());
    }
    if (found < 0) {
        throw failure("its first bytes name no proxy");
    }
    co_return name.substr(0, count_of(found));
}

/// Looks the name up again after each move: the proxy may have been replaced meanwhile.
void shared_ports::send(std::uint16_t number, const std::string& name, stream user) {
    std::shared_ptr<destination> target;
    {
        const std::scoped_lock guard(lock_);
        if (const auto open = ports_.find(number);
            open != ports_.end() && open->second.names.contains(name)) {
            target = open->second.names.at(name);
        }
    }
    if (target && !target->home->is_current()) {
        io::hand_over(std::move(user), *target->home,
                      [this, number, name](stream moved) { send(number, name, std::move(moved)); });
    } else if (const auto on_user = target ? target->on_user : nullptr) {
        on_user(std::move(user));
    } else {
        log::debug("user {} of port {}: no proxy has the name [{}]", to_text(user.peer()), number,
                   name);
    }
}

} // namespace culvert::server
