// A function to run later, perhaps on another thread. Unlike std::function, it may own a stream.
#pragma once

#include <culvert/base.hpp>

#include <concepts>

namespace culvert::io {

class job {
public:
    template <std::invocable Function>
    job(Function function)
        : state_(box<Function>(std::move(function))),
          run_([](culvert_handle* state) { unbox<Function>(state)(); }) {}

    void operator()() const { run_(state_.get()); }

private:
    handle state_;
    void (*run_)(culvert_handle*);
};

} // namespace culvert::io
