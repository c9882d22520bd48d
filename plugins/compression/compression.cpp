// frp's `useCompression`: snappy's framing format.
//
// A stream is chunks of `type u8, length u24, body`, little-endian, the first of which names the
// format. A data chunk's body is a checksum of the plain bytes and then up to 64 KiB of them,
// compressed or stored. Every write is sent at once.

#include <culvert/endian.hpp>
#include <culvert/filter.hpp>
#include <culvert/layer.hpp>

#include <isa-l/crc.h>
#include <snappy.h>

namespace {

using culvert::status;
using culvert::stream;
using namespace std::string_view_literals;

enum chunk_type : std::uint8_t {
    compressed = 0,
    stored = 1,
    first_skippable = 0x80,
    identifier = 0xff
};

constexpr auto stream_start = "\xff\x06\0\0sNaPpY"sv;
constexpr std::size_t header_size = 4;
constexpr std::size_t checksum_size = 4;
constexpr std::size_t largest_plain = 64 << 10;
constexpr std::size_t read_size = 128 << 10;

std::uint32_t checksum_of(std::string_view plain) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): ISA-L only reads them.
    auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(plain.data()));
    const auto crc = ~crc32_iscsi(bytes, static_cast<int>(plain.size()), ~0U);
    return std::rotr(crc, 15) + 0xa282ead8;
}

std::size_t largest_body() {
    return checksum_size + snappy::MaxCompressedLength(largest_plain);
}

class snappy_stream final : public culvert::filter<snappy_stream> {
public:
    explicit snappy_stream(stream lower) noexcept : filter(std::move(lower)) {}

    bool encode(std::string_view plain) {
        const auto chunks = (plain.size() / largest_plain) + 1;
        std::ignore = output().prepare(stream_start.size() +
                                       snappy::MaxCompressedLength(plain.size()) + (chunks * 64));
        if (!std::exchange(start_sent_, true)) {
            output().append(stream_start);
        }
        for (std::size_t at = 0; at < plain.size(); at += largest_plain) {
            encode_chunk(plain.substr(at, largest_plain));
        }
        return true;
    }

    status peek(std::string_view& lent) {
        while (plain_.empty()) {
            if (const auto result = advance(); result <= 0) {
                return result;
            }
        }
        lent = plain_.bytes();
        return culvert::status_of(lent.size());
    }

    void consume(std::size_t count) noexcept { plain_.consume(count); }

private:
    void encode_chunk(std::string_view plain) {
        const auto room = output().prepare(header_size + checksum_size +
                                           snappy::MaxCompressedLength(plain.size()));
        auto* const data = &room[header_size + checksum_size];
        std::size_t size = 0;
        snappy::RawCompress(plain.data(), plain.size(), data, &size);
        const auto type = size < plain.size() ? compressed : stored;
        if (type == stored) {
            size = plain.copy(data, plain.size());
        }
        culvert::store_little<std::uint32_t>(
            room.data(), static_cast<std::uint32_t>((checksum_size + size) << 8U | type));
        culvert::store_little<std::uint32_t>(&room[header_size], checksum_of(plain));
        output().commit(header_size + checksum_size + size);
    }

    /// Decodes the next chunk or, if it is not all here, reads more of it.
    status advance() {
        if (failed()) {
            return CULVERT_FAILED;
        }
        if (input_.size() >= header_size) {
            const auto header = culvert::load_little<std::uint32_t>(input_.data());
            const std::size_t length = header >> 8U;
            if (length > largest_body()) {
                return fail("a compressed chunk is too long");
            }
            if (input_.size() >= header_size + length) {
                const bool good = decode_chunk(static_cast<std::uint8_t>(header),
                                               input_.bytes().substr(0, header_size + length));
                input_.consume(header_size + length);
                return good ? 1 : fail("the compressed stream is corrupt");
            }
        }
        // Room for the longest chunk is made once, however slowly the chunk arrives.
        const auto result =
            lower().read(input_.prepare(input_.room() > 0 ? input_.room() : read_size));
        input_.commit(culvert::count_of(result));
        return result == CULVERT_END && !input_.empty()
                   ? fail("the compressed stream ends inside a chunk")
                   : result;
    }

    bool decode_chunk(std::uint8_t type, std::string_view chunk) {
        if (type == identifier || !start_seen_) {
            return start_seen_ = chunk == stream_start;
        }
        if (type >= first_skippable) {
            return true;
        }
        if (type > stored || chunk.size() < header_size + checksum_size) {
            return false;
        }
        const auto data = chunk.substr(header_size + checksum_size);
        auto size = data.size();
        if ((type == compressed &&
             !snappy::GetUncompressedLength(data.data(), data.size(), &size)) ||
            size > largest_plain) {
            return false;
        }
        auto* const plain = plain_.prepare(size).data();
        const bool good =
            (type == stored ? data.copy(plain, size) == size
                            : snappy::RawUncompress(data.data(), data.size(), plain)) &&
            checksum_of({plain, size}) == culvert::load_little<std::uint32_t>(&chunk[header_size]);
        plain_.commit(good ? size : 0);
        return good;
    }

    culvert::buffer input_;
    culvert::buffer plain_;
    bool start_sent_ = false;
    bool start_seen_ = false;
};

struct compression_layer {
    [[nodiscard]] static stream wrap(stream lower, std::string_view /*secret*/) {
        return stream(new snappy_stream(std::move(lower)));
    }
};

} // namespace

CULVERT_PLUGIN(culvert::layer_type<compression_layer>("snappy"))
