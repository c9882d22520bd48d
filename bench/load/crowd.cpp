#include "crowd.hpp"

#include "console.hpp"

#include <algorithm>

namespace culvert::load {
namespace {

// Thousands arriving at once would measure the tunnel's queues rather than its connections.
constexpr std::size_t max_arriving = 64;

} // namespace

crowd::crowd(event_loop& loop, crowd_settings settings, user_factory make_user)
    : loop_(loop), settings_(settings), make_user_(make_user) {
    while (size() < std::min(settings_.users, max_arriving)) {
        add_user();
    }
}

void crowd::finish() {
    finishing_ = true;
    announce_if_finished();
}

void crowd::user_got_through() {
    if (++through_ == settings_.users) {
        announce("ready");
    } else if (size() < settings_.users) {
        add_user();
    }
}

void crowd::user_done() {
    ++done_;
    announce_if_finished();
}

void crowd::add_user() {
    users_.push_back(make_user_(*this));
}

void crowd::announce_if_finished() const {
    if (finishing_ && done_ == settings_.users) {
        announce("finished");
    }
}

} // namespace culvert::load
