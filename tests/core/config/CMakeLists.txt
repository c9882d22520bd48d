unit_tests(config
  SOURCES file_test.cpp checker_test.cpp rules_test.cpp proxy_wire_test.cpp schema_test.cpp
          changes_test.cpp sources_test.cpp visitors_test.cpp web_server_test.cpp
  LIBRARIES culvert_config culvert::source plugin_test_support)
add_dependencies(test_config fixture_beacon fixture_trial)
