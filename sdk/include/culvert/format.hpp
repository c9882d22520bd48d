// Writing a config file format:
//
//     void parse(std::string_view text, culvert::builder& out);
//     CULVERT_PLUGIN(culvert::file_format<parse>("mine"))
#pragma once

#include <culvert/abi/format.h>
#include <culvert/plugin.hpp>

#include <cstdint>

namespace culvert {

/// Takes one value, depth first, with the line of each part. Once the host wants no more, a call
/// throws `stopped`, which ends the parse: let it pass.
class builder {
public:
    struct stopped {};

    explicit builder(culvert_builder* raw) noexcept : raw_(raw) {}

    void begin_object(std::uint32_t line) { go_on(raw_->begin_object(raw_, line)); }
    void begin_array(std::uint32_t line) { go_on(raw_->begin_array(raw_, line)); }
    void end() { go_on(raw_->end(raw_)); }

    void key(std::string_view name, std::uint32_t line) {
        go_on(raw_->key(raw_, culvert::text(name), line));
    }

    void text(std::string_view value, std::uint32_t line) {
        go_on(raw_->text(raw_, culvert::text(value), line));
    }

    void integer(std::int64_t value, std::uint32_t line) {
        go_on(raw_->integer(raw_, value, line));
    }
    void number(double value, std::uint32_t line) { go_on(raw_->number(raw_, value, line)); }
    void boolean(bool value, std::uint32_t line) {
        go_on(raw_->boolean(raw_, value ? 1 : 0, line));
    }
    void null(std::uint32_t line) { go_on(raw_->null(raw_, line)); }

    /// The text is not well formed. Quote no value in `message`, since it may be a secret.
    void problem(std::string_view message, std::uint32_t line) {
        go_on(raw_->problem(raw_, culvert::text(message), line));
    }

private:
    static void go_on(std::int32_t answer) {
        if (answer == 0) {
            throw stopped{};
        }
    }

    culvert_builder* raw_;
};

template <void (*Parse)(std::string_view text, builder& out)>
[[nodiscard]] provision file_format(std::string_view name) noexcept {
    static constexpr culvert_format table{sizeof(culvert_format),
                                          [](culvert_text source, culvert_builder* raw) noexcept {
                                              try {
                                                  builder out(raw);
                                                  Parse(view(source), out);
                                              } catch (const builder::stopped&) {
                                                  return; // The host knows why.
                                              } catch (const std::exception& thrown) {
                                                  raw->problem(raw, text(thrown.what()), 1);
                                              }
                                          }};
    return {CULVERT_FORMAT_ID, name, &table};
}

} // namespace culvert
