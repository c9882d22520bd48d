#include "config/problems.hpp"

#include "plugin/printable.hpp"

#include <culvert/base.hpp>

#include <fmt/format.h>

namespace culvert::config {

location::location(const node* child, std::uint32_t parent_line, std::string child_path)
    : written(child), line(child == nullptr ? parent_line : child->line),
      path(std::move(child_path)) {}

location location::operator[](std::string_view name) const {
    return member(name, written == nullptr ? nullptr : written->find(name));
}

location location::member(std::string_view name, const node* child) const {
    std::string child_path;
    child_path.reserve(path.size() + 1 + name.size());
    child_path.append(path).append(path.empty() ? "" : ".").append(name);
    return {child, line, std::move(child_path)};
}

location location::element(std::size_t index) const {
    const bool exists = written != nullptr && index < written->children.size();
    return {exists ? &written->children[index] : nullptr, line, fmt::format("{}[{}]", path, index)};
}

problems::problems(std::string_view file) : file_(plugin::printable_path(file)) {}

void problems::error(const location& at, std::string_view message) {
    errors_.emplace(at.line, describe(at, message));
    faulty_paths_.insert(at.path);
}

void problems::warning(const location& at, std::string_view message) {
    warnings_.emplace(at.line, describe(at, message));
}

bool problems::has_error(const location& at) const {
    const std::string members = at.path + '.';
    const auto next = faulty_paths_.lower_bound(members);
    return faulty_paths_.contains(at.path) ||
           (next != faulty_paths_.end() && next->starts_with(members));
}

void problems::throw_errors() const {
    if (!errors_.empty()) {
        throw failure(fmt::format("{}", fmt::join(texts(errors_), file_.empty() ? "; " : "\n")));
    }
}

std::vector<std::string> problems::warnings() const {
    return texts(warnings_);
}

std::string problems::describe(const location& at, std::string_view message) const {
    std::string text = file_.empty() ? "" : fmt::format("{}:{}: ", file_, at.line);
    text.append(at.path).append(at.path.empty() ? "" : ": ").append(message);
    return text;
}

std::vector<std::string> problems::texts(const by_line& entries) {
    std::vector<std::string> all;
    all.reserve(entries.size());
    for (const auto& [line, text] : entries) {
        all.push_back(text);
    }
    return all;
}

} // namespace culvert::config
