// nlohmann/json tells a SAX reader no positions, so the reader watches how far its input has got.
#include "config/json_format.hpp"

#include <culvert/format.hpp>

#include <nlohmann/json.hpp>

#include <utility>

namespace culvert::config {
namespace {

using nlohmann::json;

/// An input iterator that keeps `*line` at the line of the last character that was taken.
struct counting_iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    reference operator*() const { return *at; }
    bool operator==(const counting_iterator& other) const { return at == other.at; }

    /// A newline belongs to the line that it ends: the lexer takes it to see that a number is over.
    counting_iterator& operator++() {
        *line += after_newline ? 1 : 0;
        after_newline = *at++ == '\n';
        return *this;
    }

    const char* at;
    std::uint32_t* line;
    bool after_newline = false;
};

/// The parser's messages quote the text that it read last, which may be a secret.
std::string without_values(std::string_view message) {
    constexpr std::string_view separator = " - ";
    const std::size_t syntax = message.find("syntax error");
    if (syntax == std::string_view::npos) {
        return "a number is too large";
    }
    message.remove_prefix(message.find(separator, syntax) + separator.size());
    if (message.starts_with("invalid literal")) {
        return "expected a key or a value; text needs double quotes";
    }
    if (message == "unexpected '}'; expected string literal") {
        return "a comma may not follow an object's last member";
    }
    return std::string(message.substr(0, message.find("; last read")));
}

class reader final : public json::json_sax_t {
public:
    explicit reader(builder& out) : out_(&out) {}

    void read(std::string_view text) {
        json::sax_parse(counting_iterator{text.data(), &line_},
                        counting_iterator{text.data() + text.size(), &line_}, this,
                        json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    }

    bool start_object(std::size_t /*size*/) override { return pass(&builder::begin_object); }
    bool start_array(std::size_t /*size*/) override { return pass(&builder::begin_array); }
    bool end_object() override { return end_array(); }
    bool key(std::string& name) override { return pass(&builder::key, name); }
    bool string(std::string& value) override { return pass(&builder::text, value); }
    bool boolean(bool value) override { return pass(&builder::boolean, value); }
    bool null() override { return pass(&builder::null); }
    bool number_integer(std::int64_t value) override { return pass(&builder::integer, value); }
    bool binary(json::binary_t& /*value*/) override { return false; } // JSON has none.

    bool end_array() override {
        out_->end();
        return true;
    }

    bool number_unsigned(std::uint64_t value) override {
        return std::in_range<std::int64_t>(value)
                   ? number_integer(static_cast<std::int64_t>(value))
                   : pass(&builder::number, static_cast<double>(value));
    }

    bool number_float(double value, const std::string& /*spelling*/) override {
        return pass(&builder::number, value);
    }

    bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                     const json::exception& error) override {
        out_->problem(without_values(error.what()), line_);
        return false;
    }

private:
    template <class Event, class... Value>
    bool pass(Event event, const Value&... value) {
        (out_->*event)(value..., line_);
        return true;
    }

    builder* out_;
    std::uint32_t line_ = 1;
};

void parse_json(std::string_view text, builder& out) {
    reader(out).read(text);
}

} // namespace

const culvert_format& json_format() {
    return *static_cast<const culvert_format*>(file_format<parse_json>("json").table);
}

} // namespace culvert::config
