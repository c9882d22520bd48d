# None of this depends on the kind of build, so one kind is enough.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR}/sdk/include)

function(compiles_alone header compiler language standard)
  add_test(NAME header.${standard}.${header}
    COMMAND ${compiler} -std=${standard} -fsyntax-only -Wall -Wextra -Wpedantic -Werror
            -Wno-missing-field-initializers -I${root} -include ${header} -x ${language} /dev/null)
endfunction()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.h ${root}/*.hpp)
foreach(header IN LISTS headers)
  compiles_alone(${header} ${CMAKE_CXX_COMPILER} c++ c++20)
  if(header MATCHES "\\.h$")
    compiles_alone(${header} ${CMAKE_C_COMPILER} c c11)
  endif()
endforeach()

add_test(NAME abi COMMAND /usr/bin/python3 -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
