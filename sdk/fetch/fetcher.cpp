// A request goes into the inbox. While any is open, one loop offloads slice after slice, and each
// slice posts the results that it has to the loops that asked.

#include "transfer.hpp"

#include <culvert/loop.hpp>
#include <culvert/proxy_url.hpp>
#include <culvert/threads.hpp>

#include <unistd.h>

#include <system_error>

namespace culvert::http {
namespace {

constexpr int slice_ms = 50;

CURLM* make_multi() {
    // Never undone: other plugins may share the library, which stays loaded.
    static const CURLcode ready = curl_global_init(CURL_GLOBAL_DEFAULT);
    auto* made = ready == CURLE_OK ? curl_multi_init() : nullptr;
    if (made == nullptr) {
        throw failure("cannot start libcurl");
    }
    return made;
}

struct fetch_order {
    fetch_request request;
    fetcher::handler on_result;
    culvert_thread* home;
    std::weak_ptr<void> wanted;
};

/// Also for an order that is no longer wanted, so that its handler is destroyed on its own loop.
void deliver(fetch_order order, fetch_result result) {
    auto* home = order.home;
    post(home, [order = std::move(order), result = std::move(result)]() mutable {
        if (!order.wanted.expired()) {
            order.on_result(std::move(result));
        }
    });
}

} // namespace

class fetcher::engine : public std::enable_shared_from_this<engine> {
public:
    explicit engine(fetch_options options) : options_(std::move(options)) {}

    void place(fetch_order order) {
        const std::scoped_lock guard(lock_);
        if (open_ >= options_.most_requests) {
            deliver(std::move(order), {.error = "too many requests are under way"});
            return;
        }
        ++open_;
        inbox_.push_back(std::move(order));
        if (slice_) {
            curl_multi_wakeup(multi_.get());
        } else {
            offload_slice();
        }
    }

private:
    struct running {
        fetch_order order;
        std::unique_ptr<transfer> exchange;
    };

    /// Under the lock.
    void offload_slice() {
        const auto work = [this] {
            run_slice();
            return true;
        };
        slice_ = offload(work, [self = shared_from_this()](bool) {
            const std::scoped_lock guard(self->lock_);
            self->slice_.reset();
            if (self->open_ > 0) {
                self->offload_slice();
            }
        });
    }

    void run_slice() {
        std::vector<fetch_order> arrived;
        {
            const std::scoped_lock guard(lock_);
            arrived.swap(inbox_);
        }
        for (auto& order : arrived) {
            start(std::move(order));
        }
        advance();
        if (!running_.empty()) {
            curl_multi_poll(multi_.get(), nullptr, 0, slice_ms, nullptr);
            advance();
        }
    }

    void start(fetch_order order) {
        std::unique_ptr<transfer> exchange;
        try {
            exchange = std::make_unique<transfer>(order.request, options_);
            if (const auto code = curl_multi_add_handle(multi_.get(), exchange->raw());
                code != CURLM_OK) {
                throw failure(curl_multi_strerror(code));
            }
        } catch (const failure& cause) {
            close(std::move(order), {.error = cause.what()});
            return;
        }
        auto* raw = exchange->raw();
        running_.emplace(raw, running{std::move(order), std::move(exchange)});
    }

    void advance() {
        int ignored = 0;
        curl_multi_perform(multi_.get(), &ignored);
        while (const auto* ended = curl_multi_info_read(multi_.get(), &ignored)) {
            finish(ended->easy_handle, ended->data.result);
        }
        for (auto next = running_.begin(); next != running_.end();) {
            if (const auto each = next++; each->second.order.wanted.expired()) {
                finish(each->first, CURLE_ABORTED_BY_CALLBACK);
            }
        }
    }

    void finish(CURL* raw, CURLcode outcome) {
        auto ended = std::move(running_.extract(raw).mapped());
        curl_multi_remove_handle(multi_.get(), raw);
        close(std::move(ended.order), ended.exchange->take_result(outcome));
    }

    void close(fetch_order order, fetch_result result) {
        const std::scoped_lock guard(lock_);
        --open_;
        deliver(std::move(order), std::move(result));
    }

    fetch_options options_;

    // Slices alone use these two, and one runs at a time.
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{make_multi(), curl_multi_cleanup};
    std::map<CURL*, running> running_;

    std::mutex lock_;
    std::vector<fetch_order> inbox_;
    std::size_t open_ = 0; ///< In the inbox or running.
    handle slice_;
};

fetcher::fetcher(fetch_options options) {
    if (const auto& file = options.trusted_ca_file;
        !file.empty() && ::access(file.c_str(), R_OK) != 0) {
        throw failure("cannot read the file of trusted CAs: " +
                      std::generic_category().message(errno));
    }
    if (!options.proxy_url.empty()) {
        std::ignore = proxy_url(options.proxy_url);
    }
    engine_ = std::make_shared<engine>(std::move(options));
}

handle fetcher::fetch(fetch_request request, handler on_result) const {
    auto wanted = std::make_shared<bool>();
    engine_->place({std::move(request), std::move(on_result), host_threads().current(), wanted});
    return box<std::shared_ptr<void>>(std::move(wanted));
}

} // namespace culvert::http
