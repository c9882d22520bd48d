// Work connections that wait for another request.
//
// The one used last is taken first. So as many stay as demand keeps busy, and the rest grow old
// and are closed.
#pragma once

#include "deadline.hpp"

#include <culvert/stream.hpp>

#include <list>

namespace culvert::http {

class pool : pinned {
public:
    static constexpr std::size_t most_idle = 1024;

    explicit pool(clock::duration longest_idle = std::chrono::seconds(30))
        : longest_idle_(longest_idle) {}
    ~pool() { clear(); }

    /// Empty if there is none.
    [[nodiscard]] stream take() noexcept;

    /// `work` is closed as soon as its backend closes it, or speaks unasked.
    void put(stream work);

    void clear() noexcept;

private:
    struct idle {
        void on_ready(std::uint32_t events);

        pool* owner;
        stream work;
        clock::time_point until;
        std::list<idle>::iterator place;
    };

    void close(std::list<idle>::iterator place) noexcept;
    void close_old();

    clock::duration longest_idle_;
    std::list<idle> idle_; ///< The oldest first.
    deadline oldest_{bind<&pool::close_old>(this)};
};

} // namespace culvert::http
