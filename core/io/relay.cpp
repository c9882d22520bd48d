#include "io/relay.hpp"

#include "io/splicer.hpp"

#include <culvert/buffer.hpp>

namespace culvert::io {
namespace {

constexpr std::size_t chunk_size = 128 << 10;

/// A read of this size between two sockets marks a transfer that is worth splicing.
constexpr std::size_t bulk_size = 16 << 10;

/// What one direction may move before the loop's other work gets a turn.
constexpr std::size_t bytes_per_turn = 1 << 20;
constexpr int steps_per_turn = 32;

/// One way of a relay. A step moves one chunk by the cheapest means that the two streams offer.
class direction {
public:
    status step(stream& from, stream& to) {
        if (from.lends_bytes()) {
            return write_lent_bytes(from, to);
        }
        if (to.lends_room()) {
            return read_into_lent_room(from, to);
        }
        if (splicer_ && held_.empty()) {
            if (const auto spliced =
                    splicer_->move(*socket::from(from.raw()), *socket::from(to.raw()))) {
                return *spliced;
            }
        }
        return copy(from, to);
    }

    bool ended = false;

private:
    static status write_lent_bytes(stream& from, stream& to) {
        std::string_view bytes;
        if (const auto result = from.peek(bytes); result <= 0) {
            return result;
        }
        const auto written = to.write(bytes);
        if (written > 0) {
            from.consume(count_of(written));
        }
        return written;
    }

    static status read_into_lent_room(stream& from, stream& to) {
        std::span<char> room;
        if (const auto result = to.reserve(room); result <= 0) {
            return result;
        }
        const auto result = from.read(room);
        to.commit(count_of(result));
        return result;
    }

    status copy(stream& from, stream& to) {
        if (held_.empty()) {
            const auto result = from.read(held_.prepare(chunk_size));
            held_.commit(count_of(result));
            if (result <= 0) {
                return result;
            }
            if (held_.size() >= bulk_size && socket::from(from.raw()) != nullptr &&
                socket::from(to.raw()) != nullptr) {
                splicer_.emplace();
            }
        }
        const auto written = to.write(held_.bytes());
        held_.consume(count_of(written));
        return written;
    }

    buffer held_;
    std::optional<splicer> splicer_;
};

class running_relay : pinned {
public:
    running_relay(stream outer, stream tunnel, tunnel_end meaning, std::shared_ptr<traffic> counted)
        : outer_(std::move(outer)), tunnel_(std::move(tunnel)), counted_(std::move(counted)),
          meaning_(meaning) {
        outer_.on_ready(bind<&running_relay::on_outer_ready>(this));
        tunnel_.on_ready(bind<&running_relay::on_tunnel_ready>(this));
        if (counted_) {
            ++counted_->open_connections;
            ++counted_->total_connections;
        }
    }

    void pump_both() { pump(true, true, false); }

private:
    ~running_relay() {
        if (counted_) {
            --counted_->open_connections;
        }
    }

    void on_outer_ready(std::uint32_t events) {
        pump((events & CULVERT_READABLE) != 0, (events & CULVERT_WRITABLE) != 0,
             (events & CULVERT_BROKEN) != 0);
    }

    void on_tunnel_ready(std::uint32_t events) {
        pump((events & CULVERT_WRITABLE) != 0, (events & CULVERT_READABLE) != 0,
             (events & CULVERT_BROKEN) != 0);
    }

    void pump(bool inward, bool outward, bool broken) {
        broken = broken || (inward && !pump_inward()) || (outward && !pump_outward());
        if (broken) {
            // What came before a cut is passed on if the other side takes it now, as TCP would.
            pump_inward();
            pump_outward();
        }
        if (is_complete()) {
            outer_.finish();
            tunnel_.finish();
            delete this;
        } else if (broken) {
            report_cut();
            delete this;
        }
    }

    bool pump_inward() { return pump(inward_, outer_, tunnel_, &traffic::bytes_to_tunnel); }
    bool pump_outward() { return pump(outward_, tunnel_, outer_, &traffic::bytes_from_tunnel); }

    /// False if either stream has failed.
    bool pump(direction& way, stream& from, stream& to,
              std::atomic<std::uint64_t> traffic::* counter) {
        if (way.ended) {
            return true;
        }
        std::size_t moved = 0;
        status result = 1;
        for (int step = 0; result > 0 && step < steps_per_turn && moved < bytes_per_turn; ++step) {
            result = way.step(from, to);
            moved += count_of(result);
        }
        if (counted_ && moved > 0) {
            ((*counted_).*counter).fetch_add(moved, std::memory_order_relaxed);
        }
        if (result > 0) {
            next_turn_.defer();
        } else if (result == CULVERT_END) {
            way.ended = true;
            if (!is_complete()) {
                to.shutdown();
            }
        }
        return result != CULVERT_FAILED;
    }

    [[nodiscard]] bool is_complete() const noexcept {
        return outward_.ended && (inward_.ended || meaning_ == tunnel_end::full_close);
    }

    void report_cut() const {
        if (counted_ && counted_->on_cut) {
            const auto reason = tunnel_.why_cut();
            counted_->on_cut(reason.empty() ? outer_.why_cut() : reason);
        }
    }

    stream outer_;
    stream tunnel_;
    direction inward_;
    direction outward_;
    std::shared_ptr<traffic> counted_;
    timer next_turn_{bind<&running_relay::pump_both>(this)};
    tunnel_end meaning_;
};

} // namespace

void relay(stream outer, stream tunnel, tunnel_end meaning, std::shared_ptr<traffic> counted) {
    (new running_relay(std::move(outer), std::move(tunnel), meaning, std::move(counted)))
        ->pump_both();
}

} // namespace culvert::io
