// The C++ face of the ABI's vocabulary: texts, handles, failures, and the way to the host.
#pragma once

#include <culvert/abi/plugin.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace culvert {

[[nodiscard]] inline std::string_view view(culvert_text text) noexcept {
    return {text.data, text.size};
}

[[nodiscard]] inline culvert_text text(std::string_view view) noexcept {
    return {view.data(), view.size()};
}

/// Thrown while setting something up, never on the data path. People read its message.
class failure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline void set_error(culvert_error& error, std::string_view message) noexcept {
    error.message[message.copy(error.message, sizeof error.message - 1)] = '\0';
}

/// Runs `body` behind a C entry point: an exception becomes a message and a null result.
template <class Body>
auto guarded(culvert_error* error, Body body) noexcept -> decltype(body()) {
    try {
        return body();
    } catch (const std::exception& thrown) {
        set_error(*error, thrown.what());
        return {};
    }
}

/// The reverse of `guarded`: calls a C function, and throws its error if it returns null.
template <class Function, class... Arguments>
auto* checked(Function function, Arguments... arguments) {
    culvert_error error{};
    auto* result = function(arguments..., &error);
    if (result == nullptr) {
        throw failure(error.message);
    }
    return result;
}

/// A base for objects that others point to, such as the context of a callback.
class pinned {
public:
    pinned(const pinned&) = delete;
    pinned(pinned&&) = delete;
    pinned& operator=(const pinned&) = delete;
    pinned& operator=(pinned&&) = delete;

protected:
    pinned() = default;
    ~pinned() = default;
};

/// A base for objects that may outlive the host's handles. Each keeps its plugin loaded.
class loose_object : pinned {
public:
    loose_object() noexcept { ++alive; }
    ~loose_object() { --alive; }

    [[nodiscard]] static std::uint64_t count() noexcept { return alive; }

private:
    static inline std::atomic<std::uint64_t> alive = 0;
};

/// Runs a function when the scope is left, or the task that it is in is cancelled.
template <class Function>
class on_exit : pinned {
public:
    explicit on_exit(Function function) : function_(std::move(function)) {}
    ~on_exit() { function_(); }

private:
    Function function_;
};

struct handle_releaser {
    void operator()(culvert_handle* raw) const noexcept { raw->release(raw); }
};

/// Owns a culvert_handle. Destroying it cancels or closes what it stands for.
using handle = std::unique_ptr<culvert_handle, handle_releaser>;

/// Any C++ object behind a culvert_handle.
template <class T>
struct boxed : culvert_handle {
    template <class... Arguments>
    explicit boxed(Arguments&&... arguments)
        : culvert_handle{[](culvert_handle* self) noexcept { delete static_cast<boxed*>(self); }},
          value(std::forward<Arguments>(arguments)...) {}

    T value;
};

template <class T, class... Arguments>
[[nodiscard]] handle box(Arguments&&... arguments) {
    return handle(new boxed<T>(std::forward<Arguments>(arguments)...));
}

template <class T>
[[nodiscard]] T& unbox(culvert_handle* raw) noexcept {
    return static_cast<boxed<T>*>(raw)->value;
}

/// The host of this binary. CULVERT_PLUGIN defines it in a plugin, and the core in the program.
const culvert_host& host() noexcept;

/// One of the host's tables, looked up once.
template <class Table>
const Table& host_table(const char* interface_id) noexcept {
    static const auto* const table = static_cast<const Table*>(host().find(interface_id));
    return *table;
}

} // namespace culvert
