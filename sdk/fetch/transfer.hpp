// One request as libcurl sees it, and the answer as it arrives.
#pragma once

#include <culvert/http/fetcher.hpp>

#include <curl/curl.h>

namespace culvert::http {

class transfer : pinned {
public:
    /// Throws `failure`.
    transfer(const fetch_request& request, const fetch_options& options);

    [[nodiscard]] CURL* raw() const noexcept { return easy_.get(); }

    [[nodiscard]] fetch_result take_result(CURLcode outcome);

private:
    void set(CURLoption option, auto content);
    void describe(const fetch_request& request);
    void choose_trust(const fetch_options& options);
    void choose_proxy(const std::string& url);

    static std::size_t on_bytes(char* bytes, std::size_t unit, std::size_t count,
                                void* context) noexcept;

    std::size_t largest_body_;
    std::string body_;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> fields_{nullptr,
                                                                        curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

} // namespace culvert::http
