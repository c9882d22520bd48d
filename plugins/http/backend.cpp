#include "backend.hpp"

namespace culvert::http {
namespace {

/// Its address tells this version's attachments from another's.
constexpr char attachment_tag = 0;

} // namespace

/// The route's hold on a backend. Exchanges have their own, and go on without the pools.
class backend::attachment : culvert::pinned {
public:
    explicit attachment(std::shared_ptr<backend> state) noexcept : held(std::move(state)) {
        held->is_attached_ = true;
    }

    ~attachment() {
        held->is_attached_ = false;
        held->shared_.clear();
        held->personal_.clear();
    }

    std::shared_ptr<backend> held;
};

std::shared_ptr<backend> backend::of(const route& proxy) {
    if (auto* const found = proxy.attachment(&attachment_tag)) {
        return unbox<attachment>(found).held;
    }
    auto made = std::make_shared<backend>(proxy);
    if (proxy.is_open()) {
        proxy.attach(&attachment_tag, box<attachment>(made));
    }
    return made;
}

backend::backend(const route& proxy)
    : proxy_(proxy.copy()), password_(credentials_of(proxy.definition())),
      locations_(locations_of(proxy.definition())), headers_(proxy.definition()),
      needs_https_(redirects_to_https(proxy.definition())),
      is_shared_(proxy.peer_has(shared_backends) && !sends_proxy_header(proxy.definition())) {}

stream backend::take(const user_context& user) {
    const auto found = personal_.find(&user);
    return found != personal_.end() ? found->second.take() : shared_.take();
}

void backend::put(const user_context& user, stream work, bool is_personal) {
    if (!is_attached_) {
        work.finish();
    } else {
        (is_personal || keeps_apart(user) ? personal_[&user] : shared_).put(std::move(work));
    }
}

bool backend::keeps_apart(const user_context& user) const {
    return !is_shared_ || personal_.contains(&user);
}

void backend::forget(const user_context& user) {
    personal_.erase(&user);
}

void backend::detach() {
    if (is_attached_) {
        proxy_.attach(&attachment_tag, nullptr);
    }
}

} // namespace culvert::http
