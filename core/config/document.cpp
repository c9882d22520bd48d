#include "config/document.hpp"

#include "plugin/letter_case.hpp"

#include <culvert/base.hpp>

namespace culvert::config {
namespace {

constexpr std::size_t deepest = 32;
constexpr std::size_t most_values = 2'000'000;

class document_builder : public culvert_builder {
public:
    document_builder();

    document finish() && {
        if (!open_.empty() || values_ == 0) {
            fail("the text ends before its value is complete", result_.root.line);
        }
        return std::move(result_);
    }

private:
    static document_builder& self(culvert_builder* raw) {
        return *static_cast<document_builder*>(raw);
    }

    template <class T>
    static std::int32_t add_scalar(culvert_builder* raw, T value, std::uint32_t line) noexcept {
        return self(raw).add(std::move(value), line) != nullptr ? 1 : 0;
    }

    template <class Container>
    static std::int32_t open(culvert_builder* raw, std::uint32_t line) noexcept {
        document_builder& builder = self(raw);
        if (builder.open_.size() == deepest) {
            return builder.fail("nested too deeply", line);
        }
        node* added = builder.add(Container{}, line);
        if (added == nullptr) {
            return 0;
        }
        builder.open_.push_back(added);
        return 1;
    }

    static std::int32_t close(culvert_builder* raw) noexcept {
        document_builder& builder = self(raw);
        if (builder.open_.empty()) {
            return builder.fail("the format's plugin ended a value that it had not begun", 1);
        }
        builder.open_.pop_back();
        return 1;
    }

    node* add(node::content value, std::uint32_t line) {
        if (++values_ > most_values) {
            fail("too many values", line);
        }
        if (result_.error) {
            return nullptr;
        }
        node& added = open_.empty() ? result_.root : open_.back()->children.emplace_back();
        const bool is_member = !open_.empty() && open_.back()->is<node::object>();
        added = {.key = std::exchange(key_, {}),
                 .value = std::move(value),
                 .line = is_member ? key_line_ : line};
        return &added;
    }

    std::int32_t fail(std::string_view message, std::uint32_t line) {
        if (!result_.error) {
            result_.error = {line, std::string(message)};
        }
        return 0;
    }

    document result_;
    std::vector<node*> open_; ///< Only the last gains children, so none of them moves.
    std::string key_;
    std::uint32_t key_line_ = 1;
    std::size_t values_ = 0;
};

document_builder::document_builder() : culvert_builder{.size = sizeof(culvert_builder)} {
    begin_object = open<node::object>;
    begin_array = open<node::array>;
    end = close;
    key = [](culvert_builder* raw, culvert_text name, std::uint32_t line) noexcept {
        self(raw).key_ = view(name);
        self(raw).key_line_ = line;
        return 1;
    };
    text = [](culvert_builder* raw, culvert_text value, std::uint32_t line) noexcept {
        return add_scalar(raw, std::string(view(value)), line);
    };
    integer = add_scalar<std::int64_t>;
    number = add_scalar<double>;
    boolean = [](culvert_builder* raw, std::int32_t value, std::uint32_t line) noexcept {
        return add_scalar(raw, value != 0, line);
    };
    null = [](culvert_builder* raw, std::uint32_t line) noexcept {
        return add_scalar(raw, nullptr, line);
    };
    problem = [](culvert_builder* raw, culvert_text message, std::uint32_t line) noexcept {
        return self(raw).fail(view(message), line);
    };
}

} // namespace

std::string_view node::text() const noexcept {
    const auto* held = std::get_if<std::string>(&value);
    return held == nullptr ? std::string_view() : *held;
}

bool node::is_zero() const noexcept {
    if (const auto* flag = std::get_if<bool>(&value)) {
        return !*flag;
    }
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
        return *integer == 0;
    }
    if (const auto* number = std::get_if<double>(&value)) {
        return *number == 0;
    }
    return text().empty() && children.empty();
}

const node* node::find(std::string_view name) const noexcept {
    if (!is<object>()) {
        return nullptr;
    }
    const auto found = std::ranges::find_if(
        children, [&](const node& member) { return plugin::same_but_for_case(member.key, name); });
    return found == children.end() ? nullptr : &*found;
}

document parse(const culvert_format& format, std::string_view text) {
    document_builder builder;
    format.parse(culvert::text(text), &builder);
    return std::move(builder).finish();
}

} // namespace culvert::config
