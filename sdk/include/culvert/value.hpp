// Reading configuration: `config["transport"]["tls"]["certFile"].text()`.
#pragma once

#include <culvert/abi/value.h>
#include <culvert/base.hpp>

#include <cstdint>
#include <vector>

namespace culvert {

/// A view of validated JSON. An absent value reads as empty, 0 or false. Copy out what you keep.
class value {
public:
    value() = default;
    explicit value(const culvert_value* raw) noexcept : raw_(raw) {}

    [[nodiscard]] value operator[](std::string_view key) const noexcept {
        return value(values().member(raw_, culvert::text(key)));
    }

    /// For a path such as "transport.tls.certFile".
    [[nodiscard]] value at_path(std::string_view path) const noexcept {
        const auto dot = path.find('.');
        const auto first = (*this)[path.substr(0, dot)];
        return dot == std::string_view::npos ? first : first.at_path(path.substr(dot + 1));
    }

    [[nodiscard]] bool present() const noexcept { return raw_ != nullptr; }
    [[nodiscard]] std::string text() const { return std::string(view(values().text(raw_))); }
    [[nodiscard]] bool boolean() const noexcept { return values().integer(raw_) != 0; }
    [[nodiscard]] double number() const noexcept { return values().number(raw_); }

    /// The schema's `minimum` and `maximum` are what makes a narrow type safe.
    template <class Integer = std::int64_t>
    [[nodiscard]] Integer integer() const noexcept {
        return static_cast<Integer>(values().integer(raw_));
    }

    [[nodiscard]] std::vector<value> elements() const {
        std::vector<value> all(values().count(raw_));
        for (std::size_t index = 0; index < all.size(); ++index) {
            all[index] = value(values().element(raw_, index));
        }
        return all;
    }

    [[nodiscard]] std::vector<std::string> keys() const {
        std::vector<std::string> all(values().count(raw_));
        for (std::size_t index = 0; index < all.size(); ++index) {
            all[index] = view(values().key(raw_, index));
        }
        return all;
    }

    [[nodiscard]] const culvert_value* raw() const noexcept { return raw_; }

private:
    static const culvert_values& values() noexcept {
        return host_table<culvert_values>(CULVERT_VALUES_ID);
    }

    const culvert_value* raw_ = nullptr;
};

} // namespace culvert
