#include "plugin/values.hpp"

#include <culvert/base.hpp>

#include <nlohmann/json.hpp>

namespace culvert::plugin {
namespace {

using nlohmann::json;

/// What `value` holds, or null if it is absent or of another type.
template <class T>
const T* held(const culvert_value* value) noexcept {
    return value == nullptr ? nullptr : as_json(value)->get_ptr<const T*>();
}

const json::object_t::value_type* member_at(const culvert_value* value, size_t index) noexcept {
    const auto* object = held<json::object_t>(value);
    if (object == nullptr || index >= object->size()) {
        return nullptr;
    }
    return &*std::next(object->begin(), static_cast<std::ptrdiff_t>(index));
}

const culvert_value* member(const culvert_value* value, culvert_text key) noexcept {
    const auto* object = held<json::object_t>(value);
    if (object == nullptr) {
        return nullptr;
    }
    const auto found = object->find(view(key));
    return found == object->end() ? nullptr : as_value(&found->second);
}

size_t count(const culvert_value* value) noexcept {
    return value != nullptr && as_json(value)->is_structured() ? as_json(value)->size() : 0;
}

const culvert_value* element(const culvert_value* value, size_t index) noexcept {
    if (const auto* array = held<json::array_t>(value)) {
        return index < array->size() ? as_value(&(*array)[index]) : nullptr;
    }
    const auto* found = member_at(value, index);
    return found == nullptr ? nullptr : as_value(&found->second);
}

culvert_text key(const culvert_value* value, size_t index) noexcept {
    const auto* found = member_at(value, index);
    return found == nullptr ? culvert_text{} : text(found->first);
}

culvert_text string(const culvert_value* value) noexcept {
    const auto* found = held<json::string_t>(value);
    return found == nullptr ? culvert_text{} : text(*found);
}

int64_t integer(const culvert_value* value) noexcept {
    if (const auto* flag = held<json::boolean_t>(value)) {
        return *flag ? 1 : 0;
    }
    const bool is_integer = value != nullptr && as_json(value)->is_number_integer();
    return is_integer ? as_json(value)->get<int64_t>() : 0;
}

double number(const culvert_value* value) noexcept {
    return value != nullptr && as_json(value)->is_number() ? as_json(value)->get<double>() : 0;
}

} // namespace

const culvert_values& values_table() {
    static constexpr culvert_values table{.size = sizeof(culvert_values),
                                          .member = member,
                                          .count = count,
                                          .element = element,
                                          .key = key,
                                          .text = string,
                                          .integer = integer,
                                          .number = number};
    return table;
}

} // namespace culvert::plugin
