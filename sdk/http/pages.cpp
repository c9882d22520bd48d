#include <culvert/http/pages.hpp>
#include <culvert/log.hpp>

#include <filesystem>
#include <fstream>

namespace culvert::http {

std::string escape_html(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        switch (letter) {
        case '&':
            escaped += "&amp;";
            break;
        case '<':
            escaped += "&lt;";
            break;
        case '>':
            escaped += "&gt;";
            break;
        case '"':
            escaped += "&quot;";
            break;
        case '\'':
            escaped += "&#39;";
            break;
        default:
            escaped += letter;
        }
    }
    return escaped;
}

std::string status_page(unsigned status, std::string_view sentence) {
    const auto title = std::to_string(status) + " " + std::string(reason_phrase(status));
    auto page = "<!DOCTYPE html>\n<title>" + title + "</title>\n<h1>" + title + "</h1>\n";
    if (!sentence.empty()) {
        page += "<p>" + escape_html(sentence) + "</p>\n";
    }
    return page;
}

std::string read_page(const std::string& path) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    if (!error && size <= largest_page_file) {
        std::string page(size, '\0');
        if (std::ifstream(path, std::ios::binary)
                .read(page.data(), static_cast<std::streamsize>(size))) {
            return page;
        }
    }
    write_log(CULVERT_WARN,
              path + " is not a readable file of up to 1 MiB, so the built-in page is used");
    return {};
}

std::string closing_response(unsigned status, std::string_view page, std::span<const field> more) {
    auto response = "HTTP/1.1 " + std::to_string(status) + " ";
    response.append(reason_phrase(status)).append("\r\n");
    for (const auto& each : more) {
        response.append(each.name).append(": ").append(each.value).append("\r\n");
    }
    response.append("Content-Type: ").append(page_type);
    response.append("\r\nContent-Length: ").append(std::to_string(page.size()));
    return response.append("\r\nConnection: close\r\n\r\n").append(page);
}

} // namespace culvert::http
