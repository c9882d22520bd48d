// One QUIC stream. It lends both ways. When its owner lets go, it stays with the connection until
// the peer has acknowledged its last byte.
#pragma once

#include "receive_queue.hpp"
#include "send_queue.hpp"
#include "window.hpp"

#include <culvert/stream_base.hpp>
#include <culvert/stream_datagrams.hpp>

namespace culvert::quic {

class connection;

/// Error codes of a stream. frp ends one in good order with STOP_SENDING(0) and FIN.
inline constexpr std::uint64_t code_done = 0;
inline constexpr std::uint64_t code_cut = 1;

class channel final : public stream_base<channel> {
public:
    channel(connection& home, std::int64_t id) noexcept : home_(&home), id_(id) {}

    // For the owner.
    status peek(std::string_view& lent) noexcept;
    void consume(std::size_t count);
    status reserve(std::span<char>& room);
    void commit(std::size_t count);
    status write(std::string_view data);
    void shutdown();
    void close(culvert_ending ending);
    std::size_t fact(culvert_fact which, std::span<char> into);

    void watch_datagrams(callback<culvert_text> on_datagram) noexcept {
        on_datagram_ = on_datagram;
    }
    bool send_datagram(std::string_view payload);
    std::uint64_t take_datagram_losses() noexcept { return std::exchange(datagrams_lost_, 0); }

private:
    friend class connection;

    // These only note what the owner is to be told.
    void on_data(std::string_view bytes, bool last);
    void on_sent(std::size_t count, bool last);
    void on_acknowledged(std::size_t count);
    void on_output_refused();
    void on_closed(bool cut);
    void on_cut(std::string_view reason);
    void wake_writer();

    /// The owner may close the channel.
    void tell_owner() { notify(std::exchange(news_, 0)); }

    [[nodiscard]] std::size_t room_to_write() const noexcept;
    [[nodiscard]] bool has_output() const noexcept {
        return !output_refused_ && (output_.unsent() > 0 || owes_frame_);
    }

    connection* home_; ///< Null once the connection has failed.
    std::int64_t id_;
    receive_queue input_;
    receive_window window_;
    send_queue output_;
    buffer discarded_; ///< Lent to the writer when the peer wants no more.
    std::string failure_;
    callback<culvert_text> on_datagram_;
    std::uint64_t datagrams_lost_ = 0;
    std::uint32_t news_ = 0;

    bool owned_ = true;
    bool open_ = true; ///< ngtcp2 still has it.
    bool input_ended_ = false;
    bool output_ended_ = false;
    bool output_refused_ = false;
    bool owes_frame_ = false; ///< Even an empty one: to open the stream, or to end it.
    bool in_line_ = false;
    bool writer_waits_ = false;
};

} // namespace culvert::quic
