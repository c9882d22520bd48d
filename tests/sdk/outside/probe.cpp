// A proxy type that uses what no template or example does: a timer, the log, a lookup, and
// `request_work`. After `delay` seconds it writes its `words` on a work connection of its own.

#include <culvert/abi/transport.h>
#include <culvert/log.hpp>
#include <culvert/lookup.hpp>
#include <culvert/loop.hpp>
#include <culvert/proxy.hpp>

namespace {

class probe_entry : culvert::pinned {
public:
    probe_entry(culvert::entry host, culvert::value proxy, culvert::value /*config*/)
        : host_(host) {
        for (const auto& key : proxy["words"].keys()) {
            words_ += key + "=" + proxy["words"][key].text() + ";";
        }
        if (const auto needed = proxy["needs"]; needed.present()) {
            transport_ = culvert::look_up<culvert_transport>(
                CULVERT_TRANSPORT_ID, needed.text(),
                [](const auto* found, std::string_view failure) {
                    if (found == nullptr) {
                        culvert::write_log(CULVERT_WARN, failure);
                    }
                });
        }
        timer_.start(std::chrono::seconds(1)); // The next start must replace this one.
        timer_.start(std::chrono::seconds(proxy["delay"].integer()));
    }

private:
    void speak() {
        asking_ = host_.request_work({}, [this](culvert::stream work, std::string_view failure) {
            if (work && work.write(words_) > 0) {
                work.finish();
            } else {
                culvert::write_log(CULVERT_WARN, failure);
            }
        });
    }

    culvert::entry host_;
    std::string words_;
    culvert::timer timer_{culvert::bind<&probe_entry::speak>(this)};
    culvert::handle asking_;
    culvert::handle transport_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<probe_entry>("probe"))
