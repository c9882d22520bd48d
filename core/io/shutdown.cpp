#include "io/shutdown.hpp"

#include "io/announcement.hpp"

namespace culvert::io {
namespace {

announcement& the_shutdown() {
    static const auto instance = std::make_shared<announcement>();
    return *instance;
}

} // namespace

handle watch_shutdown(callback<> on_shutdown) {
    return the_shutdown().watch(on_shutdown);
}

void announce_shutdown() {
    the_shutdown().make();
}

} // namespace culvert::io
