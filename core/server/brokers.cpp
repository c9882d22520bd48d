#include "server/brokers.hpp"

#include "io/log.hpp"
#include "server/loading.hpp"

namespace culvert::server {
namespace {

constexpr std::size_t most_messages_waiting = 1024;

std::vector<const plugin::provision*> provisions_for(char type, const plugin::catalog& plugins) {
    auto found = plugins.all(CULVERT_BROKER_ID);
    std::erase_if(found,
                  [&](const auto* each) { return each->takes.find(type) == std::string::npos; });
    return found;
}

} // namespace

io::task<> brokers::load_for(char type) const {
    const auto config = tools_->get()->shared_configuration();
    return load_plugins(config, provisions_for(type, config->plugins()));
}

/// The setup is read under the lock, so that none is made from an old one after `revise`.
std::vector<std::shared_ptr<const broker>> brokers::takers_of(char type) {
    const std::scoped_lock guard(lock_);
    const auto tools = tools_->get();
    std::vector<std::shared_ptr<const broker>> found;
    for (const auto* provided : provisions_for(type, tools->configuration().plugins())) {
        if (!made_.contains(provided->name)) {
            const auto& table = provided->table<culvert_broker>();
            handle instance(checked(table.create, CULVERT_SERVER, tools->config().raw()));
            made_.emplace(provided->name,
                          std::make_shared<broker>(broker{*provided, &table, std::move(instance)}));
        }
        found.push_back(made_.at(provided->name));
    }
    return found;
}

void brokers::revise(const config::changes& changed) {
    const std::scoped_lock guard(lock_);
    std::erase_if(made_, [&](const auto& each) { return changed.outdates(each.second->provided); });
}

void broker_seats::take(wire::foreign message) {
    if (queue_.size() < most_messages_waiting) {
        queue_.push_back(std::move(message));
    }
    if (working_.size() == 0) {
        working_.spawn(work_through_queue());
    }
}

io::task<> broker_seats::work_through_queue() {
    for (; !queue_.empty(); queue_.pop_front()) {
        const auto& message = queue_.front();
        try {
            co_await all_->load_for(message.type);
            deliver(message);
        } catch (const failure& cause) {
            log::warn("[{}] a message of type '{}' is lost: {}", owner_->terms.run_id, message.type,
                      cause.what());
        }
    }
}

void broker_seats::deliver(const wire::foreign& message) {
    for (const auto& taker : all_->takers_of(message.type)) {
        if (!seats_.contains(taker.get())) {
            handle joined(
                checked(taker->table->join, taker->instance.get(), owner_->for_plugins.get()));
            seats_.emplace(taker.get(), seat{taker, std::move(joined)});
        }
        taker->table->on_message(seats_.at(taker.get()).joined.get(),
                                 static_cast<std::uint8_t>(message.type), text(message.body));
    }
}

void broker_seats::revise(const config::changes& changed) {
    std::erase_if(seats_, [&](const auto& each) { return changed.outdates(each.first->provided); });
}

} // namespace culvert::server
