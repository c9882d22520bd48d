// The test host's routes. There is one loop, which is every proxy's home, and there are no groups.
#pragma once

#include <culvert/abi/route.h>
#include <culvert/test/proxy.hpp>

namespace culvert::test {

class routes : public one_at_a_time<routes> {
public:
    routes() = default;

    [[nodiscard]] static const culvert_routes& table() noexcept {
        using raw = const culvert_route*;
        static constexpr culvert_routes functions{
            .size = sizeof functions,
            .lease = lease,
            .find = find,
            .foresee = find,
            .alternative = [](raw) -> culvert_route* { return nullptr; },
            .copy = [](raw route) { return refer_to(of(route)); },
            .release = [](culvert_route* route) { delete reinterpret_cast<reference*>(route); },
            .is_open = [](raw route) -> std::int32_t {
                return of(route).closing.is_given() ? 0 : 1;
            },
            .definition = [](raw route) { return of(route).keys.raw(); },
            .client_has = [](raw route, culvert_text name) { return of(route).has(name); },
            .forward_user = [](raw route,
                               culvert_stream* user) { of(route).forward(stream(user)); },
            .request_work =
                [](raw route, const culvert_endpoints* user, culvert_on_outcome on_work,
                   void* context) {
                    return of(route).request_work(*user, as_handler(on_work, context)).release();
                },
            .relay = [](raw, culvert_stream* user,
                        culvert_stream* work) { current().relays_.emplace_back(user, work); },
            .is_home = [](raw) -> std::int32_t { return 1; },
            .move_home = [](raw, culvert_stream* user, culvert_on_stream on_arrival,
                            void* context) { on_arrival(context, user); },
            .attachment = [](raw route,
                             const void* tag) { return of(route).attachments[tag].get(); },
            .attach = attach,
        };
        return functions;
    }

private:
    using reference = std::shared_ptr<proxy_state>;
    using key = std::array<std::string, 3>;

    /// Passes on bytes, ends and cuts.
    class relay : pinned {
    public:
        relay(culvert_stream* one, culvert_stream* other) : ends_{stream(one), stream(other)} {
            for (auto& end : ends_) {
                end.on_ready(bind<&relay::pump>(this));
            }
            pump();
        }

    private:
        void pump(std::uint32_t /*events*/ = 0) {
            const bool cut = move_from(0) == CULVERT_FAILED || move_from(1) == CULVERT_FAILED;
            for (auto& end : ends_) {
                if (cut) {
                    end.reset();
                } else if (ended_[0] && ended_[1]) {
                    end.finish();
                }
            }
        }

        status move_from(std::size_t side) {
            auto& held = held_.at(side);
            auto& to = ends_.at(1 - side);
            status result = 1;
            while (result > 0 && !ended_.at(side)) {
                if (held.empty()) {
                    std::array<char, 4096> block{};
                    result = ends_.at(side).read(block);
                    held.assign(block.data(), count_of(result));
                } else {
                    result = to.write(held);
                    held.erase(0, count_of(result));
                }
            }
            if (result == CULVERT_END) {
                ended_.at(side) = true;
                to.shutdown();
            }
            return result;
        }

        std::array<stream, 2> ends_;
        std::array<std::string, 2> held_;
        std::array<bool, 2> ended_{};
    };

    static key key_of(const culvert_route_key& raw) {
        return {std::string(view(raw.table)), std::string(view(raw.name)),
                std::string(view(raw.path))};
    }

    static proxy_state& of(const culvert_route* route) noexcept {
        return **reinterpret_cast<const reference*>(route);
    }

    static culvert_route* refer_to(proxy_state& state) {
        return reinterpret_cast<culvert_route*>(new reference(state.shared_from_this()));
    }

    static culvert_handle* lease(culvert_entry* entry, const culvert_route_key* wanted,
                                 culvert_text /*terms*/, culvert_error* error) {
        const auto [place, added] =
            current().all_.emplace(key_of(*wanted), &proxy_state::of(entry));
        if (!added) {
            set_error(*error, "router config conflict");
            return nullptr;
        }
        return box<on_exit<loop::job>>([leased = place] { current().all_.erase(leased); })
            .release();
    }

    static culvert_route* find(const culvert_route_key* wanted) {
        const auto& all = current().all_;
        auto shorter = key_of(*wanted);
        while (!all.contains(shorter) && !shorter.back().empty()) {
            shorter.back().pop_back();
        }
        return all.contains(shorter) ? refer_to(*all.at(shorter)) : nullptr;
    }

    static void attach(const culvert_route* route, const void* tag, culvert_handle* state) {
        auto& target = of(route);
        const auto before = std::exchange(target.attachments[tag], handle(state));
        if (target.closing.is_given() && state != nullptr) {
            loop::current().post([closed = target.shared_from_this()] {
                std::exchange(closed->attachments, {}).clear();
            });
        }
    }

    std::map<key, proxy_state*> all_;
    std::list<relay> relays_;
};

} // namespace culvert::test
