#include "server/claims.hpp"

namespace culvert::server {

class claims::claim : pinned {
public:
    claim(claims& from, std::string key) noexcept : from_(&from), key_(std::move(key)) {}
    ~claim() {
        const std::scoped_lock guard(from_->lock_);
        from_->holders_.erase(key_);
    }

private:
    claims* from_;
    std::string key_;
};

handle claims::take(const std::string& key, const card_ptr& holder, const std::string& complaint) {
    const std::scoped_lock guard(lock_);
    if (const auto [place, added] = holders_.try_emplace(key, holder); !added) {
        throw conflict(complaint, place->second);
    }
    return box<claim>(*this, key);
}

card_ptr claims::holder_of(const std::string& key) const {
    const std::scoped_lock guard(lock_);
    const auto found = holders_.find(key);
    return found == holders_.end() ? nullptr : found->second;
}

} // namespace culvert::server
