#include "plugin/validator.hpp"

#include "plugin/printable.hpp"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

namespace culvert::plugin {

using nlohmann::json;
using adapter = valijson::adapters::NlohmannJsonAdapter;

struct validator::compiled {
    valijson::Schema schema;
    valijson::Validator engine;
};

validator::validator(const json& schema) : compiled_(std::make_shared<compiled>()) {
    valijson::SchemaParser(valijson::SchemaParser::kDraft7)
        .populateSchema(adapter(schema), compiled_->schema);
}

validator validator::shallow(const json& key) {
    json own = json::object();
    for (const char* keyword :
         {"type", "enum", "minimum", "maximum", "minLength", "pattern", "minItems", "maxItems"}) {
        if (const auto found = key.find(keyword); found != key.end()) {
            own[keyword] = *found;
        }
    }
    return validator(own);
}

bool validator::accepts(const json& value) {
    return compiled_->engine.validate(compiled_->schema, adapter(value), nullptr);
}

std::optional<std::string> validator::violation(const json& value) {
    // Collecting reasons is slow, and seldom needed.
    if (accepts(value)) {
        return std::nullopt;
    }
    valijson::ValidationResults results;
    compiled_->engine.validate(compiled_->schema, adapter(value), &results);
    valijson::ValidationResults::Error first;
    results.popError(first);

    std::string place;
    for (std::size_t step = 1; step < first.context.size(); ++step) { // The first is "<root>".
        place += printable(first.context[step]);
    }
    return (place.empty() ? "" : place + ": ") + printable_path(first.description);
}

} // namespace culvert::plugin
