#include <culvert/udp/public_side.hpp>

namespace culvert::udp {
namespace {

/// Between requests, so that a client which refuses each is not asked for every datagram.
constexpr auto pause_between_requests = std::chrono::milliseconds(500);

} // namespace

public_side::public_side(udp_socket socket, const codec& format, const limits& bounds,
                         tally& losses, work_source get_work)
    : socket_(std::move(socket)), sends_destination_(format.is_extended()), losses_(&losses),
      get_work_(std::move(get_work)), flows_(bounds.most_flows, bounds.flow_timeout),
      link_(link::role::public_end, format, bounds, losses,
            {.on_packet = bind<&public_side::on_packet>(this),
             .on_end = bind<&public_side::on_link_end>(this)}) {
    socket_.watch(this);
}

void public_side::hold_off(std::chrono::milliseconds pause) noexcept {
    pausing_ = true;
    pause_.start(pause);
}

void public_side::on_datagrams(std::span<const datagram> batch) {
    for (const auto& each : batch) {
        const culvert_endpoints user{.source = each.peer,
                                     .destination = sends_destination_ ? each.local : address{}};
        auto* flow = flows_.from_user(user);
        *(flow != nullptr ? flow : &flows_.add(user)) = {.local = each.local, .scope = each.scope};
        link_.send({.user = user, .payload = view(each.payload)});
    }
    link_.flush();
    wanted_ = !link_.attached();
    ask_for_work();
}

void public_side::on_socket_events(std::uint32_t /*events*/) {
    losses_->dropped(socket_.take_losses());
}

void public_side::ask_for_work() {
    if (wanted_ && !request_ && !pausing_) {
        wanted_ = false;
        hold_off(pause_between_requests);
        request_ = get_work_(
            [this](stream work, std::string_view reason) { on_work(std::move(work), reason); });
    }
}

void public_side::on_work(stream work, std::string_view reason) {
    if (work) {
        wanted_ = false;
        link_.attach(std::move(work));
    } else {
        losses_->warn("datagrams are not served", reason);
    }
    request_.reset();
    ask_for_work();
}

void public_side::on_pause_over() {
    pausing_ = false;
    ask_for_work();
}

void public_side::on_packet(const packet& reply) {
    const auto* const flow = flows_.to_user(reply.user);
    if (flow == nullptr || !socket_.send({.payload = text(reply.payload),
                                          .peer = reply.user.source,
                                          .local = flow->local,
                                          .scope = flow->scope})) {
        losses_->dropped();
    }
}

void public_side::on_link_end(std::string_view reason) {
    losses_->debug("work connection ended", reason);
}

} // namespace culvert::udp
