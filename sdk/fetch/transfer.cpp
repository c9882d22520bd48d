#include "transfer.hpp"

#include <culvert/address.hpp>
#include <culvert/proxy_url.hpp>

namespace culvert::http {

void transfer::set(CURLoption option, auto content) {
    if (const auto code = curl_easy_setopt(raw(), option, content); code != CURLE_OK) {
        throw failure(curl_easy_strerror(code));
    }
}

transfer::transfer(const fetch_request& request, const fetch_options& options)
    : largest_body_(options.largest_body) {
    const auto kind = kind_of_url(request.url);
    if (kind == url_kind::invalid) {
        throw failure("not an http or https URL");
    }
    set(CURLOPT_PROTOCOLS_STR, kind == url_kind::secure ? "https" : "http,https");
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(options.timeout.count()));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L); // Or else a request that times out still waits for its DNS lookup.
    set(CURLOPT_WRITEFUNCTION, on_bytes);
    set(CURLOPT_WRITEDATA, this);
    describe(request);
    choose_trust(options);
    if (!options.proxy_url.empty()) {
        choose_proxy(options.proxy_url);
    } else if (kind == url_kind::loopback) {
        set(CURLOPT_PROXY, "");
    }
}

void transfer::describe(const fetch_request& request) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, "culvert");
    for (const auto& field : request.fields) {
        if (field.find_first_of("\r\n") != std::string::npos) {
            throw failure("a header field has a line break");
        }
        fields_.reset(curl_slist_append(fields_.release(), field.c_str()));
    }
    set(CURLOPT_HTTPHEADER, fields_.get());
    if (request.body.empty()) {
        set(CURLOPT_FOLLOWLOCATION, 1L);
        set(CURLOPT_MAXREDIRS, 3L);
    } else {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
        set(CURLOPT_COPYPOSTFIELDS, request.body.c_str());
    }
    if (!request.user.empty()) {
        set(CURLOPT_USERNAME, request.user.c_str());
        set(CURLOPT_PASSWORD, request.password.c_str());
    }
}

void transfer::choose_trust(const fetch_options& options) {
    if (options.skip_verify) {
        set(CURLOPT_SSL_VERIFYPEER, 0L);
        set(CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (!options.trusted_ca_file.empty()) {
        set(CURLOPT_CAINFO, options.trusted_ca_file.c_str());
        set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
}

void transfer::choose_proxy(const std::string& url) {
    const proxy_url proxy(url);
    std::string scheme = proxy.scheme == proxy_url::kind::https ? "https://" : "http://";
    if (proxy.scheme == proxy_url::kind::socks5) {
        scheme = "socks5h://"; // The proxy looks names up.
    }
    set(CURLOPT_PROXY, (scheme + host_and_port(proxy.host, proxy.port)).c_str());
    set(CURLOPT_NOPROXY, "");
    if (!proxy.user.empty()) {
        // libcurl unescapes these two.
        set(CURLOPT_PROXYUSERNAME, form_escaped(proxy.user).c_str());
        set(CURLOPT_PROXYPASSWORD, form_escaped(proxy.password).c_str());
    }
}

std::size_t transfer::on_bytes(char* bytes, std::size_t /*unit*/, std::size_t count,
                               void* context) noexcept {
    auto& self = *static_cast<transfer*>(context);
    if (count > self.largest_body_ - self.body_.size()) {
        return CURL_WRITEFUNC_ERROR;
    }
    self.body_.append(bytes, count);
    return count;
}

fetch_result transfer::take_result(CURLcode outcome) {
    if (outcome == CURLE_WRITE_ERROR) {
        return {.error = "the answer has more than " + std::to_string(largest_body_) + " bytes"};
    }
    if (outcome != CURLE_OK) {
        return {.error = curl_easy_strerror(outcome)};
    }
    long status = 0;
    curl_easy_getinfo(raw(), CURLINFO_RESPONSE_CODE, &status);
    return {.status = static_cast<int>(status), .body = std::move(body_)};
}

} // namespace culvert::http
