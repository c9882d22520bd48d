// Config values for a test, written in place:
//
//     {{"remotePort", 6000}, {"auth", {{"token", "secret"}}}, {"names", json::array({"a", "b"})}}
//
// No schema is read, so nothing is checked and no default is filled in.
#pragma once

#include <culvert/abi/value.h>
#include <culvert/base.hpp>

#include <concepts>
#include <vector>

namespace culvert::test {

class json {
public:
    json() = default;
    json(const char* text) : text_(text) {}
    json(std::string text) : text_(std::move(text)) {}
    json(double number) : number_(number) {}

    template <std::integral Integer>
    json(Integer integer)
        : integer_(static_cast<std::int64_t>(integer)),
          number_(std::same_as<Integer, bool> ? 0 : static_cast<double>(integer)) {}

    json(std::initializer_list<std::pair<std::string, json>> members) {
        for (const auto& [key, member] : members) {
            const auto place = std::ranges::lower_bound(keys_, key);
            children_.insert(children_.begin() + (place - keys_.begin()), member);
            keys_.insert(place, key);
        }
    }

    [[nodiscard]] static json array(std::initializer_list<json> elements) {
        json made;
        made.children_.assign(elements);
        return made;
    }

    [[nodiscard]] const culvert_value* raw() const noexcept {
        return reinterpret_cast<const culvert_value*>(this);
    }

    [[nodiscard]] static const culvert_values& table() noexcept {
        using raw = const culvert_value*;
        static constexpr culvert_values values{
            .size = sizeof values,
            .member = [](raw object, culvert_text key) { return of(object).member(view(key)); },
            .count = [](raw value) { return of(value).children_.size(); },
            .element = [](raw value, std::size_t index) { return of(value).element(index); },
            .key = [](raw object, std::size_t index) { return of(object).key(index); },
            .text = [](raw value) { return text(of(value).text_); },
            .integer = [](raw value) { return of(value).integer_; },
            .number = [](raw value) { return of(value).number_; },
        };
        return values;
    }

private:
    static const json& of(const culvert_value* raw) noexcept {
        static const json absent;
        return raw != nullptr ? *reinterpret_cast<const json*>(raw) : absent;
    }

    [[nodiscard]] const culvert_value* member(std::string_view key) const noexcept {
        const auto found = std::ranges::find(keys_, key);
        return found != keys_.end() ? children_.begin()[found - keys_.begin()].raw() : nullptr;
    }

    [[nodiscard]] const culvert_value* element(std::size_t index) const noexcept {
        return index < children_.size() ? children_[index].raw() : nullptr;
    }

    [[nodiscard]] culvert_text key(std::size_t index) const noexcept {
        return index < keys_.size() ? text(keys_[index]) : culvert_text{};
    }

    std::string text_;
    std::int64_t integer_ = 0;
    double number_ = 0;
    std::vector<std::string> keys_; ///< Objects: sorted, and in step with `children_`.
    std::vector<json> children_;
};

} // namespace culvert::test
