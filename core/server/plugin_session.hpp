// A client's session as plugins see it, from any loop.
#pragma once

#include "plugin/host.hpp"
#include "server/client_session.hpp"

namespace culvert::server {

/// It belongs to the card that it is given.
class plugin_session final : public culvert_session {
public:
    explicit plugin_session(const card_ptr& card) noexcept
        : card_(card.get()), shared_card_(card) {}

    [[nodiscard]] bool peer_has(std::string_view extension) const override {
        return card_->terms.has(extension);
    }

    bool send(char type, std::string_view body) override {
        if (!session::is_for_plugins(type, body)) {
            return false;
        }
        card_->home->post(
            [card = shared_card_.lock(), sent = wire::foreign{type, std::string(body)}] {
                if (card->live != nullptr) {
                    card->live->send(sent);
                }
            });
        return true;
    }

    [[nodiscard]] std::string user() const override { return card_->user; }

    // These two are the client's. A broker is given its messages and its config.
    handle watch(callback<std::uint8_t, culvert_text> /*on_message*/) override { return nullptr; }
    [[nodiscard]] value config() const override { return {}; }

private:
    const session_card* card_;
    std::weak_ptr<const session_card> shared_card_;
};

} // namespace culvert::server
