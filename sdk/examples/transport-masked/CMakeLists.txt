cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build")
project(transport-masked LANGUAGES C CXX)

find_package(culvert REQUIRED)
culvert_add_plugin(plugin MANIFEST manifest.json SCHEMA schema.json SOURCES plugin.cpp)

enable_testing()
culvert_add_plugin_test(plugin_test PLUGIN plugin SOURCES plugin_test.cpp)
