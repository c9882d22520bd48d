# Language level, warnings and sanitizers for everything in this tree.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CULVERT_WERROR})

# Designated initializers leave out the fields whose default is right.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections -fstack-protector-strong)
# A unity build includes each source, and GCC then takes a coroutine's lambdas for a header's.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,relro,-z,now)

# optimise_for_size(TARGET...)
#
# For code that never touches traffic. Its pages count toward the memory of a process at rest.
function(optimise_for_size)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endforeach()
endfunction()

if(CULVERT_SANITIZE)
  # Older runtimes, GCC 12's too, misread a plugin's thread-local storage when it happens to lie 16
  # bytes into a page, and then crash: https://github.com/google/sanitizers/issues/1409
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
    message(FATAL_ERROR "The sanitizers need clang 22 or later: use the asan or tsan preset.")
  endif()
  add_compile_options(-fsanitize=${CULVERT_SANITIZE} -fno-sanitize-recover=all
                      -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt
                      -fno-omit-frame-pointer)
  # The vptr check needs a descriptor of its own, and gives false reports when there is none.
  add_compile_options(-fno-sanitize=vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CULVERT_SANITIZE} -fuse-ld=lld)
endif()
