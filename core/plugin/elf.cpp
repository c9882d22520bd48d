#include "plugin/elf.hpp"

#include <culvert/base.hpp>

#include <fmt/format.h>

#include <link.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>

/// The linker's name for the ELF header of this program.
extern "C" const ElfW(Ehdr) __ehdr_start; // NOLINT(*-identifier*)

namespace culvert::plugin {
namespace {

using file_header = ElfW(Ehdr);
using section_header = ElfW(Shdr);

/// A file whose every read is checked against its size.
class bounded_file {
public:
    explicit bounded_file(const std::string& path) : in_(path, std::ios::binary | std::ios::ate) {
        if (!in_) {
            throw failure("cannot be read: " + std::generic_category().message(errno));
        }
        size_ = static_cast<std::uint64_t>(in_.tellg());
    }

    [[nodiscard]] std::uint64_t size() const { return size_; }

    void require(std::uint64_t offset, std::uint64_t count) const {
        if (offset > size_ || count > size_ - offset) {
            throw failure("the file is truncated");
        }
    }

    std::string bytes(std::uint64_t offset, std::uint64_t count) {
        require(offset, count);
        std::string result(count, '\0');
        in_.seekg(static_cast<std::streamoff>(offset));
        if (!in_.read(result.data(), static_cast<std::streamsize>(count))) {
            throw failure("the file was truncated while it was read");
        }
        return result;
    }

private:
    std::ifstream in_;
    std::uint64_t size_ = 0;
};

template <class Record>
Record record_at(std::string_view bytes, std::size_t index) {
    Record record;
    std::memcpy(&record, bytes.substr(index * sizeof record).data(), sizeof record);
    return record;
}

file_header read_header(bounded_file& file) {
    const std::string magic = file.bytes(0, std::min<std::uint64_t>(file.size(), SELFMAG));
    if (!std::string_view(ELFMAG).starts_with(magic)) {
        throw failure("not an ELF file");
    }
    const auto header = record_at<file_header>(file.bytes(0, sizeof(file_header)), 0);
    const file_header& own = __ehdr_start;
    if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS] ||
        header.e_ident[EI_DATA] != own.e_ident[EI_DATA] || header.e_machine != own.e_machine) {
        throw failure("built for another architecture");
    }
    if (header.e_type != ET_DYN) {
        throw failure("not a shared object");
    }
    return header;
}

} // namespace

std::optional<std::string> read_section(const std::string& path, std::string_view name,
                                        std::size_t size_limit) {
    bounded_file file(path);
    const file_header header = read_header(file);
    if (header.e_shnum == 0) {
        return std::nullopt;
    }
    if (header.e_shentsize != sizeof(section_header) || header.e_shstrndx >= header.e_shnum) {
        throw failure("the table of sections is damaged");
    }
    const std::string table = file.bytes(header.e_shoff, header.e_shnum * sizeof(section_header));
    const auto names_header = record_at<section_header>(table, header.e_shstrndx);
    const std::string names = file.bytes(names_header.sh_offset, names_header.sh_size);

    std::optional<std::string> found;
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
        const auto section = record_at<section_header>(table, index);
        if (section.sh_type == SHT_NOBITS) {
            continue;
        }
        // The loader would map a missing part without complaint, and die on touching it.
        file.require(section.sh_offset, section.sh_size);
        if (section.sh_name < names.size() && name == &names[section.sh_name]) {
            if (section.sh_size > size_limit) {
                throw failure(fmt::format("the section {} has over {} bytes", name, size_limit));
            }
            found = file.bytes(section.sh_offset, section.sh_size);
        }
    }
    return found;
}

} // namespace culvert::plugin
