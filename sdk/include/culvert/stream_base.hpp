// Making a stream: derive from `stream_base<your_class>`, and its table is built from the public
// methods that your class has.
//
//     void close(culvert_ending);                            always; ends in `delete this`
//     size_t fact(culvert_fact, span<char>);                 always; reply with `answer`
//     status read(span<char>), write(string_view), void shutdown();
//     status handshake();
//     status peek(string_view&), void consume(size_t);       gives `read` for free
//     status reserve(span<char>&), void commit(size_t);      gives `write` for free
//     status open(milliseconds, stream&), accept(stream&);   a carrier
#pragma once

#include <culvert/stream.hpp>

#include <cstring>

namespace culvert {

/// Replies to `fact` with bytes.
inline std::size_t answer(std::span<char> into, std::string_view bytes) noexcept {
    if (bytes.size() <= into.size()) {
        bytes.copy(into.data(), bytes.size());
    }
    return bytes.size();
}

/// Replies to `fact` with a plain value, such as an address.
template <class T>
std::size_t answer_with(std::span<char> into, const T& value) noexcept {
    return answer(into, {reinterpret_cast<const char*>(&value), sizeof value});
}

template <class Self>
class stream_base : public culvert_stream, loose_object {
public:
    /// `raw` as this class, or null if it is another kind of stream.
    [[nodiscard]] static Self* from(culvert_stream* raw) noexcept {
        return raw->ops == &table() ? &self(raw) : nullptr;
    }

    status read(std::span<char> into) noexcept {
        std::string_view lent;
        const auto result = self(this).peek(lent);
        if (result <= 0) {
            return result;
        }
        const auto count = lent.copy(into.data(), into.size());
        self(this).consume(count);
        return status_of(count);
    }

    status write(std::string_view data) noexcept {
        std::span<char> room;
        const auto result = self(this).reserve(room);
        if (result <= 0) {
            return result;
        }
        const auto count = data.copy(room.data(), room.size());
        self(this).commit(count);
        return status_of(count);
    }

protected:
    stream_base() noexcept : culvert_stream{&table(), nullptr, nullptr} {}
    ~stream_base() = default;

    /// Calls the owner, who may close the stream: touch nothing afterwards. Only call it from the
    /// loop, never from inside one of the owner's calls.
    void notify(std::uint32_t events) noexcept {
        if (on_ready != nullptr) {
            on_ready(context, events);
        }
    }

private:
    static Self& self(culvert_stream* raw) noexcept { return *static_cast<Self*>(raw); }

    static const culvert_stream_ops& table() noexcept {
        static constexpr auto ops = make_table();
        return ops;
    }

    static constexpr culvert_stream_ops make_table() {
        using raw = culvert_stream*;
        culvert_stream_ops ops{.size = sizeof ops};
        ops.close = [](raw s, culvert_ending ending) noexcept { self(s).close(ending); };
        ops.fact = [](raw s, culvert_fact which, void* into, std::size_t capacity) noexcept {
            return self(s).fact(which, {static_cast<char*>(into), capacity});
        };
        if constexpr (requires { &Self::handshake; }) {
            ops.handshake = [](raw s) noexcept { return self(s).handshake(); };
        }
        if constexpr (requires { &Self::shutdown; }) {
            ops.read = [](raw s, char* into, std::size_t capacity) noexcept {
                return self(s).read({into, capacity});
            };
            ops.write = [](raw s, const char* data, std::size_t size) noexcept {
                return self(s).write({data, size});
            };
            ops.shutdown = [](raw s) noexcept { self(s).shutdown(); };
        }
        if constexpr (requires { &Self::peek; }) {
            ops.peek = [](raw s, const char** data) noexcept {
                std::string_view lent;
                const auto result = self(s).peek(lent);
                *data = lent.data();
                return result;
            };
            ops.consume = [](raw s, std::size_t count) noexcept { self(s).consume(count); };
        }
        if constexpr (requires { &Self::reserve; }) {
            ops.reserve = [](raw s, char** room) noexcept {
                std::span<char> lent;
                const auto result = self(s).reserve(lent);
                *room = lent.data();
                return result;
            };
            ops.commit = [](raw s, std::size_t count) noexcept { self(s).commit(count); };
        }
        if constexpr (requires { &Self::open; }) {
            ops.open = [](raw s, std::uint32_t timeout_ms, raw* opened) noexcept {
                stream made;
                const auto result = self(s).open(std::chrono::milliseconds(timeout_ms), made);
                *opened = made.release();
                return result;
            };
            ops.accept = [](raw s, raw* accepted) noexcept {
                stream made;
                const auto result = self(s).accept(made);
                *accepted = made.release();
                return result;
            };
        }
        return ops;
    }
};

} // namespace culvert
