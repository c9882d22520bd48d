#include "io/first_bytes.hpp"

#include "io/await.hpp"

namespace culvert::io {
namespace {

constexpr std::size_t usual_first_bytes = 2 << 10;
constexpr std::chrono::seconds preview_patience{10};

task<std::string> preview_more(stream& from, std::function<bool(std::string_view)> is_enough) {
    std::string seen(usual_first_bytes, '\0');
    std::size_t known = 0;
    do {
        seen.resize(std::clamp(2 * known, seen.size(), most_first_bytes));
        known = co_await preview(from, seen, known);
    } while (!is_enough({seen.data(), known}) && known < most_first_bytes);
    seen.resize(known);
    co_return seen;
}

} // namespace

task<std::string> preview_until(stream& from, std::function<bool(std::string_view)> is_enough) {
    return preview_more(from, std::move(is_enough))
        .within(preview_patience, "its first bytes did not come in time");
}

} // namespace culvert::io
