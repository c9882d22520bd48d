// One multiplexed stream. It lends both ways: a writer fills the outgoing frame in place, and a
// reader that is ready takes bytes straight from the incoming one. Only the rest is queued.
#pragma once

#include "window.hpp"

#include <culvert/buffer.hpp>
#include <culvert/stream_base.hpp>

namespace culvert::mux {

class carrier;

class channel final : public stream_base<channel> {
public:
    channel(carrier& home, std::uint32_t id) noexcept : carrier_(&home), id_(id) {}

    // For the owner.
    status peek(std::string_view& lent) noexcept;
    void consume(std::size_t count);
    status reserve(std::span<char>& room);
    void commit(std::size_t count);
    void shutdown();
    void close(culvert_ending ending);
    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept;

    // For the carrier. Those that call the owner may find the channel destroyed afterwards.
    [[nodiscard]] std::uint32_t id() const noexcept { return id_; }
    [[nodiscard]] receive_window& window() noexcept { return window_; }
    [[nodiscard]] bool has_backlog() const noexcept { return !backlog_.empty(); }
    [[nodiscard]] bool input_ended() const noexcept { return input_ended_; }

    /// Lends `bytes` to the owner, and leaves in them what it did not take.
    void offer(std::string_view& bytes);
    void keep(std::string_view bytes);
    void on_credit(std::uint32_t added);
    [[nodiscard]] std::uint32_t give_up_spare_credit() noexcept;
    void on_end();
    void on_turn();
    void on_renewed() noexcept { owes_credit_ = false; }

    /// The carrier has let go of the channel.
    void on_cut(std::string_view reason);

private:
    carrier* carrier_;
    std::uint32_t id_;
    receive_window window_;
    std::uint64_t credit_ = initial_window;
    std::string_view* offered_ = nullptr;
    byte_queue backlog_;
    std::string failure_;
    bool input_ended_ = false;
    bool output_ended_ = false;
    bool in_line_ = false;      ///< Waiting for its turn in the outbox.
    bool express_used_ = false; ///< It has filled its express share since its last turn.
    bool owes_credit_ = false;
};

} // namespace culvert::mux
