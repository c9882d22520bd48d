#include "core/config/config_test.hpp"

#include "config/schema.hpp"
#include "config/wording.hpp"
#include "plugin/validator.hpp"

namespace culvert::config {
namespace {

using nlohmann::json;

class composed : public config_test {
protected:
    [[nodiscard]] bool editor_accepts(culvert_side side, std::string_view text) const {
        return plugin::validator(json::parse(composed_schema(side, plugins)))
            .accepts(json::parse(text));
    }

    const plugin::catalog plugins{{CULVERT_PLUGINS}, host()};
};

TEST_F(composed, schema_lets_an_editor_check_a_client) {
    EXPECT_TRUE(editor_accepts(CULVERT_CLIENT, R"({"$schema": "client.json",
        "auth": {"token": "t"}, "metadatas": {"any": "text"}, "transport": {"tls": {"enable": true}},
        "proxies": [{"name": "a", "type": "tcp", "localPort": 22, "remotePort": 6000},
                    {"name": "b", "localPort": 80, "remotePort": 0}]})"));
    EXPECT_FALSE(editor_accepts(CULVERT_CLIENT, R"({"auth": {"tokn": "t"}})"));
    EXPECT_FALSE(editor_accepts(CULVERT_CLIENT, R"({"proxies": [{"name": "a", "type": "tpc"}]})"));
    EXPECT_FALSE(editor_accepts(CULVERT_CLIENT, R"({"proxies": [{"name": "a", "remotPort": 1}]})"));
}

TEST_F(composed, schema_lets_an_editor_check_a_server) {
    EXPECT_TRUE(
        editor_accepts(CULVERT_SERVER, R"({"bindPort": 1, "allowPorts": [{"single": 2}]})"));
    EXPECT_FALSE(editor_accepts(CULVERT_SERVER, R"({"serverPort": 1})"));
}

/// A row of the manual for each key under `group`, by the key's path.
using rows = std::map<std::string, std::string>;

void add_rows(const json& group, const std::string& prefix, rows& table) {
    for (const auto& [name, key] : group["properties"].items()) {
        const std::string path = prefix + name;
        if (key.contains("properties")) {
            add_rows(key, path + ".", table);
            continue;
        }
        const std::string value = key.contains("x-names") ? "a plugin's name" : expectation(key);
        const std::string fallback =
            key.contains("default") ? "`" + key["default"].dump() + "` " : "";
        const json items = key.value("items", json::object());
        auto& row = table[path] = "| `" + path + "` | ";
        row += value;
        row += items.contains("enum") ? ", each " + expectation(items) : "";
        row += " | " + fallback;
        row += "| " + key["description"].get<std::string>() + " |\n";
        if (items.contains("properties")) {
            add_rows(items, path + "[].", table);
        }
    }
}

rows rows_of(const json& group) {
    rows table;
    add_rows(group, "", table);
    return table;
}

rows without(rows table, const rows& others) {
    std::erase_if(table, [&](const auto& row) { return others.contains(row.first); });
    return table;
}

std::string section(const std::string& title, const rows& table) {
    std::string text =
        "\n### " + title + "\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
    for (const auto& [path, row] : table) {
        text += row;
    }
    return text;
}

TEST_F(composed, schemas_are_what_the_manual_lists) {
    const schema client(CULVERT_CLIENT, plugins);
    const rows client_rows = rows_of(client.root);
    const rows server_rows = rows_of(schema(CULVERT_SERVER, plugins).root);
    const rows server_only = without(server_rows, client_rows);
    const rows proxy_rows = rows_of(client.proxies.any);

    std::string tables =
        section("Both ends", without(server_rows, server_only)) + section("Server", server_only) +
        section("Client", without(client_rows, server_rows)) + section("Every proxy", proxy_rows);
    for (const auto& [type, keys] : client.proxies.by_type) {
        tables += section("Proxies of type `" + type + "`", without(rows_of(keys), proxy_rows));
    }
    const rows visitor_rows = rows_of(client.visitors.any);
    tables += section("Every visitor", visitor_rows);
    for (const auto& [type, keys] : client.visitors.by_type) {
        if (const rows own = without(rows_of(keys), visitor_rows); !own.empty()) {
            tables += section("Visitors of type `" + type + "`", own);
        }
    }
    EXPECT_TRUE(testing::content_of(CULVERT_SOURCE "/docs/configuration.md").ends_with(tables))
        << "docs/configuration.md should end with:\n"
        << tables;
}

} // namespace
} // namespace culvert::config
