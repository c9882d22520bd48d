add_library(test_support STATIC bytes.cpp loop_test.cpp memory_stream.cpp setup.cpp talker.cpp)
target_link_libraries(test_support PUBLIC culvert_session GTest::gtest)
target_include_directories(test_support PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(test_support PRIVATE -O0) # As for the tests themselves.
target_compile_definitions(test_support PRIVATE
  CULVERT_PLUGINS="${PROJECT_BINARY_DIR}/${CULVERT_PLUGIN_DIR}")
