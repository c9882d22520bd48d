// Reads `webServer` alone, for the commands that talk to a running process.
#include "config/config.hpp"

#include "common_schema.hpp"
#include "config/checker.hpp"
#include "config/file.hpp"
#include "plugin/values.hpp"

namespace culvert::config {

web_address read_web_address(const load_options& options) {
    const plugin::catalog formats({options.bundled_plugins}, host(), {.formats_only = true});
    const node written = read_file(options, formats);
    const node nothing{.value = node::object{}};
    const node* group = written.find("webServer");
    const location at = location(written).member(
        "webServer", group == nullptr || group->is<std::nullptr_t>() ? &nothing : group);

    problems found(options.path);
    const auto common = nlohmann::json::parse(common_schema);
    const auto checked = checker(found).check(at, common["properties"]["webServer"]);
    for (const location& needed :
         {at["addr"], at["port"], at["user"], at["password"], at["tls"]["certFile"]}) {
        if (checked.is_null() || found.has_error(needed)) {
            found.throw_errors();
        }
    }
    const value web(plugin::as_value(&checked));
    return {.addr = web["addr"].text(),
            .port = web["port"].integer<std::uint16_t>(),
            .user = web["user"].text(),
            .password = web["password"].text(),
            .cert_file = web["tls"]["certFile"].text()};
}

} // namespace culvert::config
