// The WebSocket envelope: an upgrade, and then one binary frame for each write.
//
// The manifest makes two transports of it. `websocket` has TLS inside the frames, and `wss` around
// them. Frames are decoded in the reader's own buffer, and masked on their way into ours.

#include "frames.hpp"
#include "upgrade.hpp"

#include <culvert/filter.hpp>
#include <culvert/http/head.hpp>
#include <culvert/layer.hpp>
#include <culvert/openssl.hpp>

#include <unistd.h>

namespace culvert::websocket {
namespace {

constexpr std::size_t longest_head = 16 << 10;
constexpr std::size_t loan_size = 64 << 10;

/// What one read skips over at most. More would keep the loop from its other work.
constexpr std::size_t most_without_data = 1 << 20;

/// Unpredictable keys, for one system call in 64.
class key_supply {
public:
    mask_key next() noexcept {
        if (left_ == 0) {
            std::ignore = ::getentropy(keys_.data(), sizeof keys_);
            left_ = keys_.size();
        }
        return keys_[--left_];
    }

    std::string nonce() {
        std::string random;
        while (random.size() < 16) {
            random.append(next().data(), sizeof(mask_key));
        }
        return openssl::base64(random);
    }

private:
    std::array<mask_key, 64> keys_{};
    std::size_t left_ = 0;
};

class websocket_stream final : public filter<websocket_stream> {
public:
    /// `terms` are a client's request, or the path that a server listens on.
    websocket_stream(stream lower, culvert_side side, std::string_view terms)
        : filter(std::move(lower)), is_server_(side == CULVERT_SERVER), decoder_(is_server_),
          expected_(is_server_ ? std::string(terms) : keys_.nonce()) {
        if (!is_server_) {
            output().append(with_key(terms, expected_));
        }
    }

    status handshake() {
        if (flush() == CULVERT_FAILED) {
            return CULVERT_FAILED;
        }
        while (!upgraded_) {
            const auto searched = held_.size();
            if (searched == longest_head) {
                return refuse("a head of more than 16 KiB");
            }
            const auto result = lower().read(held_.prepare(longest_head - searched));
            held_.commit(count_of(result));
            if (result <= 0) {
                return result == CULVERT_END ? refuse("the peer closed the connection") : result;
            }
            if (const auto size = http::head_size(held_.bytes(), searched); size > 0) {
                return take_head(size);
            }
        }
        return 1;
    }

    status read(std::span<char> into) { return held_.empty() ? receive(into) : filter::read(into); }

    status peek(std::string_view& lent) {
        auto result = status_of(held_.size());
        if (held_.empty()) {
            result = receive(held_.prepare(loan_size));
            held_.commit(count_of(result));
        }
        lent = held_.bytes();
        return result;
    }

    void consume(std::size_t count) noexcept { held_.consume(count); }

    bool encode(std::string_view plain) {
        add_frame(opcode::binary, plain);
        return true;
    }

    status reserve(std::span<char>& room) {
        if (const auto flushed = flush(); flushed < 0) {
            return flushed;
        }
        room = output().prepare(loan_size).subspan(longest_header);
        return status_of(room.size());
    }

    /// The output is empty, so the header goes right before the payload and the gap is skipped.
    void commit(std::size_t count) {
        if (count == 0) {
            output().commit(0);
            return;
        }
        const auto key = next_key();
        const frame_header header(opcode::binary, count, key);
        const auto gap = longest_header - header.bytes().size();
        auto* payload = output().data() + longest_header;
        std::ranges::copy(header.bytes(), output().data() + gap);
        copy_masked(payload, {payload, count}, key);
        output().commit(longest_header + count);
        output().consume(gap);
        flush();
    }

    /// The lower stream stays open: at its end, a front proxy would close the other direction too.
    void shutdown() {
        encode_end();
        flush();
    }

    void encode_end() {
        if (upgraded_ && !std::exchange(close_sent_, true)) {
            add_frame(opcode::close, normal_closure);
        }
    }

    void close(culvert_ending ending) {
        if (failed() && !upgraded_) {
            lower().finish(); // A reset could overtake the response that tells the peer why.
            ending = CULVERT_RESET;
        }
        filter::close(ending);
    }

    std::size_t fact(culvert_fact which, std::span<char> into) const {
        return which == CULVERT_FACT_PEER_ADDRESS && forwarded_ ? 0 : filter::fact(which, into);
    }

private:
    status refuse(const std::string& reason) { return fail("WebSocket: " + reason); }

    status take_head(std::size_t size) {
        const auto head = held_.bytes().substr(0, size);
        const auto judged =
            is_server_ ? judge(head, expected_) : verdict{.refusal = objection_to(head, expected_)};
        output().append(judged.response);
        if (flush() == CULVERT_FAILED) {
            return CULVERT_FAILED;
        }
        if (!judged.refusal.empty()) {
            return refuse(judged.refusal);
        }
        upgraded_ = true;
        forwarded_ = judged.is_forwarded;

        auto frames = std::exchange(held_, {});
        frames.consume(size);
        const auto count = decode({frames.data(), frames.size()});
        held_.append(frames.bytes().substr(0, count));
        return 1;
    }

    status receive(std::span<char> into) {
        for (std::size_t skipped = 0; skipped < most_without_data;) {
            if (decoder_.has_ended()) {
                return decoder_.fault().empty() ? CULVERT_END : refuse(decoder_.fault());
            }
            const auto result = failed() ? CULVERT_FAILED : lower().read(into);
            if (result == CULVERT_END) {
                return fail("the peer closed the connection without ending the WebSocket");
            }
            if (result < 0) {
                return result;
            }
            if (const auto count = decode(into.first(count_of(result))); count > 0) {
                return status_of(count);
            }
            skipped += count_of(result);
        }
        return refuse("a flood of frames without data");
    }

    std::size_t decode(std::span<char> bytes) {
        const auto count = decoder_.decode(bytes);
        // A peer that pings and never reads must not pile the answers up.
        if (const auto ping = decoder_.take_ping();
            ping && !close_sent_ && output().size() < 2 * largest_write) {
            add_frame(opcode::pong, *ping);
            flush();
        }
        return count;
    }

    std::optional<mask_key> next_key() noexcept {
        return is_server_ ? std::nullopt : std::optional(keys_.next());
    }

    void add_frame(opcode kind, std::string_view payload) {
        const auto key = next_key();
        const frame_header header(kind, payload.size(), key);
        const auto room = output().prepare(header.bytes().size() + payload.size());
        copy_masked(std::ranges::copy(header.bytes(), room.data()).out, payload, key);
        output().commit(room.size());
    }

    bool is_server_;
    bool upgraded_ = false;
    bool forwarded_ = false;
    bool close_sent_ = false;
    decoder decoder_;
    key_supply keys_;
    std::string expected_; ///< A server's path, or a client's nonce.
    buffer held_;          ///< The peer's head so far; after the upgrade, data that is lent.
};

class envelope {
public:
    envelope(culvert_side side, value config)
        : side_(side),
          terms_(side == CULVERT_SERVER ? config.at_path("transport.websocket.path").text()
                                        : request_from(config)) {}

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        return stream(new websocket_stream(std::move(lower), side_, terms_));
    }

private:
    culvert_side side_;
    std::string terms_;
};

} // namespace
} // namespace culvert::websocket

CULVERT_PLUGIN(culvert::layer_type<culvert::websocket::envelope>("websocket"))
