// The child's side of a trial: load the library, and inspect each table that its manifest promises.
#include "plugin/trial.hpp"

#include "plugin/library.hpp"
#include "plugin/manifest.hpp"

#include <culvert/abi/auth.h>
#include <culvert/abi/command.h>
#include <culvert/abi/format.h>
#include <culvert/abi/front.h>
#include <culvert/abi/layer.h>
#include <culvert/abi/proxy.h>
#include <culvert/abi/resolver.h>
#include <culvert/abi/transport.h>
#include <culvert/abi/visitor.h>

#include <fcntl.h>
#include <sys/resource.h>

#include <climits>

namespace culvert::plugin {
namespace {

class table_inspection {
public:
    table_inspection(const library& code, const provision& provided)
        : code_(&code), provided_(&provided) {}

    template <class Table, class Function>
    void require(Function* Table::* function, const std::string& name) const {
        if (static_cast<const Table*>(code_->table(*provided_, sizeof(Table)))->*function ==
            nullptr) {
            refuse_table(*provided_, "is missing the function " + name);
        }
    }

private:
    const library* code_;
    const provision* provided_;
};

void inspect_table(const library& code, const provision& provided) {
    const table_inspection table(code, provided);
    const std::string& id = provided.interface_id;
    if (id == CULVERT_PROXY_ID) {
        table.require(&culvert_proxy::open_entry, "open_entry");
        table.require(&culvert_proxy::open_service, "open_service");
        table.require(&culvert_proxy::serve, "serve");
    } else if (id == CULVERT_VISITOR_ID) {
        table.require(&culvert_visitor_type::open, "open");
    } else if (id == CULVERT_BROKER_ID) {
        table.require(&culvert_broker::create, "create");
        table.require(&culvert_broker::join, "join");
        table.require(&culvert_broker::on_message, "on_message");
    } else if (id == CULVERT_COMMAND_ID) {
        table.require(&culvert_command::start, "start");
    } else if (id == CULVERT_FRONT_ID) {
        table.require(&culvert_front::open, "open");
    } else if (id == CULVERT_AUTH_ID) {
        table.require(&culvert_auth::create, "create");
        table.require(&culvert_auth::traits, "traits");
        table.require(&culvert_auth::sign, "sign");
        table.require(&culvert_auth::check, "check");
    } else if (id == CULVERT_TRANSPORT_ID) {
        table.require(&culvert_transport::dial, "dial");
        if (!provided.listens_if.empty()) {
            table.require(&culvert_transport::listen, "listen");
        }
    } else if (id == CULVERT_LAYER_ID) {
        table.require(&culvert_layer::create, "create");
        table.require(&culvert_layer::wrap, "wrap");
    } else if (id == CULVERT_RESOLVER_ID) {
        table.require(&culvert_resolver::create, "create");
        table.require(&culvert_resolver::resolve, "resolve");
    } else if (id == CULVERT_FORMAT_ID) {
        table.require(&culvert_format::parse, "parse");
    } else {
        static_cast<void>(code.table(provided, sizeof(std::uint32_t)));
    }
}

[[noreturn]] void answer_and_exit(int answers, std::string_view verdict) {
    const std::string line = std::string(verdict.substr(0, PIPE_BUF - 1)) + '\n';
    const bool is_sent = write(answers, line.data(), line.size()) > 0;
    std::_Exit(is_sent && verdict == trial_passed ? 0 : 1);
}

} // namespace

void answer_trial(const culvert_host& host) {
    // What the plugin prints must not pass for the answer.
    const int answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, trial_descriptor + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const rlimit no_core_dump{};
    setrlimit(RLIMIT_CORE, &no_core_dump);
    alarm(2 * trial_seconds); // In case the parent is gone before it can end a hang.

    std::optional<library> code; // Outlives the answer, which unloading could keep from coming.
    try {
        const auto copy = std::make_shared<const private_copy>(trial_descriptor);
        const manifest promised = manifest_reader().read_from(copy->path());
        code.emplace(copy).enter(host);
        for (const provision& provided : promised.provides) {
            if (provided.over.empty()) { // Such a transport has no table.
                inspect_table(*code, provided);
            }
        }
    } catch (const std::exception& cause) {
        answer_and_exit(answers, cause.what());
    }
    answer_and_exit(answers, trial_passed);
}

} // namespace culvert::plugin
