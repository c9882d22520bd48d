#include "server/challenger.hpp"

#include "io/await.hpp"
#include "server/client_session.hpp"

namespace culvert::server {

using namespace std::chrono_literals;

io::task<> challenger::insist(std::function<void()> take) {
    constexpr auto answer_holds_for = 500ms;
    while (true) {
        card_ptr holder;
        try {
            take();
            co_return;
        } catch (const conflict& found) {
            const auto now = io::clock::now();
            std::erase_if(answered_, [&](const auto& answer) {
                return answer.second + answer_holds_for < now;
            });
            if (!found.holder || found.holder == own_ ||
                answered_.contains(found.holder->from.serial)) {
                throw;
            }
            holder = found.holder;
        }
        co_await client_session::visit(holder, &client_session::probe);
        answered_[holder->from.serial] = io::clock::now();
    }
}

} // namespace culvert::server
