#include <culvert/address.hpp>
#include <culvert/http/fetcher.hpp>

#include <curl/curl.h>

namespace culvert::http {
namespace {

std::string taken_from_curl(char* made) {
    const std::unique_ptr<char, decltype(&curl_free)> owned(made, curl_free);
    return made != nullptr ? made : "";
}

std::string part_of(CURLU* url, CURLUPart which) {
    char* part = nullptr;
    curl_url_get(url, which, &part, 0);
    return taken_from_curl(part);
}

} // namespace

url_kind kind_of_url(const std::string& url) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
        return url_kind::invalid;
    }
    if (const auto scheme = part_of(parsed.get(), CURLUPART_SCHEME); scheme != "http") {
        return scheme == "https" ? url_kind::secure : url_kind::invalid;
    }
    auto host = part_of(parsed.get(), CURLUPART_HOST);
    std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
    const auto ip = parse_ip(host, 0);
    return host == "localhost" || (ip && is_loopback(*ip)) ? url_kind::loopback : url_kind::exposed;
}

std::string form_escaped(std::string_view text) {
    // To libcurl, a length of 0 means a C string.
    return text.empty() ? ""
                        : taken_from_curl(curl_easy_escape(nullptr, text.data(),
                                                           static_cast<int>(text.size())));
}

std::string form_body(const std::map<std::string, std::string>& fields) {
    std::string body;
    for (const auto& [name, content] : fields) {
        body += (body.empty() ? "" : "&") + form_escaped(name) + '=' + form_escaped(content);
    }
    return body;
}

} // namespace culvert::http
