// The `password` auth method: each user has a password, and the user's name is the identity.
//
//     server    auth.method = "password", auth.users.ann = "..."
//     client    auth.method = "password", auth.password = "...", user = "ann"
//
// The password itself travels, and it cannot prove the server. So beyond loopback, Culvert sends
// it only to a server whose certificate the client has checked.

#include <culvert/auth.hpp>

#include <map>

namespace {

/// Takes as long wherever the two differ. `right` is not empty.
bool matches(std::string_view offered, std::string_view right) noexcept {
    std::size_t difference = offered.size() ^ right.size();
    for (std::size_t index = 0; index < offered.size(); ++index) {
        difference |= static_cast<unsigned char>(offered[index] ^ right[index % right.size()]);
    }
    return difference == 0;
}

class password_method {
public:
    password_method(culvert_side side, culvert::value config)
        : own_password_(config["auth"]["password"].text()) {
        if (side == CULVERT_CLIENT && own_password_.empty()) {
            throw culvert::failure("auth.password is not set");
        }
        const auto users = config["auth"]["users"];
        for (const auto& user : users.keys()) {
            if (auto password = users[user].text(); !password.empty()) {
                passwords_.emplace(user, std::move(password));
            }
        }
    }

    [[nodiscard]] static std::uint32_t traits() noexcept { return 0; }

    [[nodiscard]] culvert::handle sign(const culvert::claim& /*what*/,
                                       const culvert::verdict_handler& reply) const {
        reply({.credential = own_password_, .secret = own_password_});
        return nullptr;
    }

    [[nodiscard]] culvert::handle check(const culvert::claim& what,
                                        const culvert::verdict_handler& reply) const {
        const auto known = passwords_.find(what.user);
        if (known != passwords_.end() && matches(what.credential, known->second)) {
            reply({.identity = what.user, .secret = known->second});
        } else {
            reply({.refusal = "unknown user or wrong password"});
        }
        return nullptr;
    }

private:
    std::string own_password_;
    std::map<std::string, std::string> passwords_;
};

} // namespace

CULVERT_PLUGIN(culvert::auth_method<password_method>("password"))
