#include "io/race.hpp"

namespace culvert::io {
namespace {

task<> enter(task<stream> entrant, std::size_t index, race_outcome& outcome, event& next_move) {
    try {
        auto made = co_await std::move(entrant);
        if (!outcome.won) {
            outcome.won = std::move(made);
            outcome.winner = index;
        }
    } catch (const failure&) {
        outcome.failures[index] = std::current_exception();
    }
    next_move.set();
}

} // namespace

std::string reasons_in(const failure_list& failures) {
    std::string reasons;
    for (const auto& each : failures) {
        try {
            if (each) {
                std::rethrow_exception(each);
            }
        } catch (const failure& cause) {
            reasons += (reasons.empty() ? "" : "; ") + std::string(cause.what());
        }
    }
    return reasons;
}

task<race_outcome> race(std::vector<task<stream>> entrants, clock::duration head_start) {
    race_outcome outcome{.failures = failure_list(entrants.size())};
    event next_move;
    scope running;
    for (std::size_t next = 0; next < entrants.size() && !outcome.won; ++next) {
        next_move.set_after(head_start);
        running.spawn(enter(std::move(entrants[next]), next, outcome, next_move));
        co_await next_move.wait();
    }
    while (running.size() > 0 && !outcome.won) {
        co_await next_move.wait();
    }
    co_return outcome;
}

} // namespace culvert::io
