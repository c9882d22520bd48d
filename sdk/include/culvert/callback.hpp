// Member functions as C callbacks, with no allocation: `timer{culvert::bind<&self::expire>(this)}`.
#pragma once

namespace culvert {

template <class... Arguments>
struct callback {
    void (*function)(void*, Arguments...) = nullptr;
    void* context = nullptr;

    void operator()(Arguments... arguments) const { function(context, arguments...); }
};

template <auto Method, class Object>
struct bound_method {
    Object* object;

    template <class... Arguments>
    operator callback<Arguments...>() const noexcept {
        return {[](void* self, Arguments... arguments) noexcept {
                    (static_cast<Object*>(self)->*Method)(arguments...);
                },
                object};
    }
};

template <auto Method, class Object>
[[nodiscard]] bound_method<Method, Object> bind(Object* object) noexcept {
    return {object};
}

} // namespace culvert
