unit_tests(toml SOURCES toml_test.cpp LIBRARIES culvert_config plugin_test_support)
