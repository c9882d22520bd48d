// The end of a byte stream that a test plays: a user, a local service, or the top of a layer.
#pragma once

#include <culvert/stream.hpp>
#include <culvert/test/loop.hpp>

#include <deque>

namespace culvert::test {

/// Reads and writes whenever the stream lets it. Each call first runs the loop, so it sees all
/// that follows from the calls before. Destroying it resets the stream.
class peer {
public:
    explicit peer(stream end) : pump_(std::make_unique<pump>(std::move(end))) {}

    void send(std::string_view bytes) {
        settled().unsent += bytes;
        pump_->turn();
    }

    /// Ends the sending side, behind all that was sent.
    void shutdown() {
        settled().ending = true;
        pump_->turn();
    }

    /// What has arrived since the last call.
    [[nodiscard]] std::string receive() { return std::exchange(settled().received, {}); }

    [[nodiscard]] bool has_ended() { return settled().last_read == CULVERT_END; }
    [[nodiscard]] bool was_cut() { return settled().last_read == CULVERT_FAILED; }

private:
    struct pump : pinned {
        explicit pump(stream given) : end(std::move(given)) {
            end.on_ready(bind<&pump::turn>(this));
            turn();
        }

        void turn(std::uint32_t /*events*/ = 0) {
            if (const auto shaken = end.handshake(); shaken < 0) {
                last_read = shaken;
                return;
            }
            for (status written = 1; written > 0 && !unsent.empty();) {
                written = end.write(unsent);
                unsent.erase(0, count_of(written));
            }
            if (unsent.empty() && std::exchange(ending, false)) {
                end.shutdown();
            }
            std::array<char, 4096> block{};
            while ((last_read = end.read(block)) > 0) {
                received.append(block.data(), count_of(last_read));
            }
        }

        stream end;
        std::string unsent;
        std::string received;
        bool ending = false;
        status last_read = CULVERT_AGAIN;
    };

    pump& settled() {
        loop::current().run();
        return *pump_;
    }

    std::unique_ptr<pump> pump_;
};

/// Connections that have arrived, until the test takes them.
class backlog {
public:
    void add(stream arrived) { waiting_.push_back(std::move(arrived)); }

    [[nodiscard]] std::size_t waiting() {
        loop::current().run();
        return waiting_.size();
    }

    /// The oldest. Throws `failure` if there is none.
    [[nodiscard]] peer accept() {
        if (waiting() == 0) {
            throw failure("no connection has arrived");
        }
        peer accepted(std::move(waiting_.front()));
        waiting_.pop_front();
        return accepted;
    }

private:
    std::deque<stream> waiting_;
};

} // namespace culvert::test
