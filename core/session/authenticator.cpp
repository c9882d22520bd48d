#include "session/authenticator.hpp"

namespace culvert::session {

authenticator::authenticator(const plugin::provision& provided, culvert_side side, value config)
    : code_(provided.owner), table_(&provided.table<culvert_auth>()),
      instance_(checked(table_->create, side, config.raw())) {
    for (const auto scope : config["auth"]["additionalScopes"].elements()) {
        covers_heartbeats_ = covers_heartbeats_ || scope.text() == "HeartBeats";
        covers_work_ = covers_work_ || scope.text() == "NewWorkConns";
    }
}

io::task<verdict> authenticator::sign(const claim& what) const {
    return ask(table_->sign, what);
}

io::task<verdict> authenticator::check(const claim& what) const {
    return ask(table_->check, what);
}

io::task<verdict> authenticator::ask(decltype(culvert_auth::sign) question,
                                     const claim& what) const {
    const culvert_claim lent{sizeof lent,    what.purpose,       text(what.user),
                             what.timestamp, text(what.binding), text(what.credential)};
    const auto on_verdict = [](void* context, const culvert_verdict* given) noexcept {
        static_cast<io::slot<verdict>*>(context)->fill(copy_of(*given));
    };
    io::slot<verdict> answer;
    const handle asking(question(instance_.get(), &lent, on_verdict, &answer));
    auto given = co_await answer.take();
    if (given.refusal.empty()) {
        co_return given;
    }
    if (given.undecided) {
        throw undecided(given.refusal);
    }
    throw refused(given.refusal);
}

std::int64_t unix_time() noexcept {
    return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

} // namespace culvert::session
