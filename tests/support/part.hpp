// A member of a fixture that the test makes when it is ready to, and perhaps several times.
#pragma once

#include <memory>

namespace culvert::test {

/// As std::optional, which clang-tidy would want checked before every use.
template <class T>
class part {
public:
    template <class... Arguments>
    void emplace(Arguments&&... arguments) {
        reset();
        made_ = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    }

    void reset() noexcept { made_.reset(); }

    explicit operator bool() const noexcept { return made_ != nullptr; }
    T& operator*() const noexcept { return *made_; }
    T* operator->() const noexcept { return made_.get(); }

private:
    std::unique_ptr<T> made_;
};

} // namespace culvert::test
