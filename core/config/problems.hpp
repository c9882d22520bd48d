// What is wrong with a document, and where.
#pragma once

#include "config/document.hpp"

#include <map>
#include <set>

namespace culvert::config {

/// The place of a key, whether or not the document has it.
struct location {
    explicit location(const node& root) : written(&root), line(root.line) {}

    [[nodiscard]] location operator[](std::string_view name) const;
    [[nodiscard]] location element(std::size_t index) const;

    /// As `[]`, for a caller that has already found `child`, or found it absent.
    [[nodiscard]] location member(std::string_view name, const node* child) const;

    const node* written; ///< Null if the key is absent.
    std::uint32_t line;  ///< Of the key, or else of the nearest parent that was written.
    std::string path;    ///< Such as "proxies[2].localPort". Safe to print.

private:
    location(const node* child, std::uint32_t parent_line, std::string child_path);
};

class problems {
public:
    /// With an empty `file`, messages have neither file nor line.
    explicit problems(std::string_view file);

    void error(const location& at, std::string_view message);
    void warning(const location& at, std::string_view message);

    /// Whether there is an error at or under `at`. A rule then has nothing to add.
    [[nodiscard]] bool has_error(const location& at) const;

    /// Throws `failure` with all errors, in the order of their lines.
    void throw_errors() const;

    [[nodiscard]] std::vector<std::string> warnings() const;

private:
    using by_line = std::multimap<std::uint32_t, std::string>;

    [[nodiscard]] std::string describe(const location& at, std::string_view message) const;
    [[nodiscard]] static std::vector<std::string> texts(const by_line& entries);

    std::string file_;
    by_line errors_;
    by_line warnings_;
    std::set<std::string> faulty_paths_;
};

} // namespace culvert::config
