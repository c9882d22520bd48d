#include "session/control.hpp"

#include "io/await.hpp"

namespace culvert::session {
namespace {

constexpr std::size_t read_size = 16 << 10;

/// Far above what registering every port takes: only a peer that has stopped reading gets here.
constexpr std::size_t largest_backlog = 32 << 20;

/// What a reply is about, for messages that are replies.
std::string subject_of(const wire::message& received) {
    const auto* reply = std::get_if<wire::new_proxy_resp>(&received);
    return reply != nullptr ? reply->proxy_name : std::string();
}

} // namespace

io::task<wire::message> read_message(stream& from) {
    std::string frame;
    for (auto size = wire::header_size; frame.size() < size; size = wire::frame_size(frame)) {
        const auto known = frame.size();
        frame.resize(size);
        co_await io::read_exactly(from, std::span(frame).subspan(known));
    }
    co_return wire::decode(frame);
}

io::task<> write_message(stream& to, const wire::message& sent) {
    const auto frame = wire::encode(sent);
    co_await io::write_all(to, frame);
}

void send_and_finish(stream& to, const wire::message& sent) {
    std::ignore = to.write(wire::encode(sent));
    to.finish();
}

control::control(stream connection, handlers told)
    : connection_(std::move(connection)), told_(std::move(told)) {
    connection_.on_ready(bind<&control::on_ready>(this));
    next_turn_.defer();
}

void control::send(const wire::message& sent) {
    output_.append(wire::encode(sent));
    next_turn_.defer();
}

void control::finish() {
    if (!std::exchange(lost_, true)) {
        flush();
    }
    output_.empty() ? connection_.finish() : connection_.reset();
}

io::task<wire::message> control::await_reply(char type, std::string subject) {
    io::slot<wire::message> reply;
    const auto place = pending_.emplace(std::pair(type, std::move(subject)), &reply);
    const on_exit withdraw([&] { pending_.erase(place); });
    co_return co_await reply.take();
}

void control::on_ready(std::uint32_t /*events*/) {
    serve();
}

void control::serve() {
    if (lost_) {
        return;
    }
    try {
        flush();
        if (output_.size() > largest_backlog) {
            throw failure("the peer does not read its control connection");
        }
        receive();
    } catch (const io::ended_early& end) {
        lose(end.what(), CULVERT_FINISH);
    } catch (const failure& cause) {
        lose(cause.what(), CULVERT_RESET);
    }
}

/// A failed write needs no handling here: the read that follows fails too.
void control::flush() {
    status written = 1;
    while (!output_.empty() && (written = connection_.write(output_.front())) > 0) {
        output_.consume(count_of(written));
    }
}

void control::receive() {
    const auto result = connection_.read(input_.prepare(read_size));
    input_.commit(count_of(result));
    if (result == CULVERT_AGAIN) {
        return;
    }
    if (result <= 0) {
        io::throw_for(result, connection_);
    }
    for (auto size = wire::frame_size(input_.bytes()); size <= input_.size();
         size = wire::frame_size(input_.bytes())) {
        auto received = wire::decode(input_.bytes().substr(0, size));
        input_.consume(size);
        dispatch(std::move(received));
    }
    next_turn_.defer();
}

void control::dispatch(wire::message received) {
    ++received_;
    const auto [first, last] =
        pending_.equal_range({wire::type_of(received), subject_of(received)});
    if (first != last) {
        first->second->fill(std::move(received));
    } else {
        told_.on_message(std::move(received));
    }
}

void control::lose(std::string_view reason, culvert_ending how) {
    lost_ = true;
    told_.on_lost(reason, how);
}

} // namespace culvert::session
