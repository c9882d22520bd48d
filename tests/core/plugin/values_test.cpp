#include "plugin/values.hpp"

#include <culvert/value.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace culvert::plugin {
namespace {

class values : public ::testing::Test {
protected:
    const nlohmann::json source = nlohmann::json::parse(
        R"({"text": "hi", "up": 7, "down": -7, "half": 0.5, "yes": true, "list": [1, 2],
            "map": {"b": "second", "a": "first"}})");
    const value root{as_value(&source)};
};

TEST_F(values, read_each_type) {
    EXPECT_EQ(root["text"].text(), "hi");
    EXPECT_EQ(root["up"].integer(), 7);
    EXPECT_EQ(root["down"].integer(), -7);
    EXPECT_EQ(root["half"].number(), 0.5);
    EXPECT_EQ(root["up"].number(), 7.0);
    EXPECT_TRUE(root["yes"].boolean());
    EXPECT_EQ(root["list"].elements().at(1).integer(), 2);
}

TEST_F(values, list_members_in_the_order_of_their_keys) {
    EXPECT_THAT(root["map"].keys(), ::testing::ElementsAre("a", "b"));
    EXPECT_EQ(root["map"].elements().at(0).text(), "first");
}

TEST_F(values, read_as_empty_when_absent_or_of_another_type) {
    EXPECT_FALSE(root["no"]["such"]["key"].present());
    EXPECT_EQ(root["no"].text(), "");
    EXPECT_EQ(root["up"].text(), "");
    EXPECT_EQ(root["text"].integer(), 0);
    EXPECT_TRUE(root["text"].elements().empty());
    EXPECT_EQ(values_table().element(root["list"].raw(), 2), nullptr);
    EXPECT_EQ(values_table().key(root["map"].raw(), 2).size, 0U);
}

} // namespace
} // namespace culvert::plugin
