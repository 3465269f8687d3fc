# Every public header compiles alone: the C ones as C11, the others as C++20.
file(GLOB_RECURSE c_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
file(GLOB_RECURSE cxx_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
set(strictly -Wall -Wextra -Wpedantic -Werror -fsyntax-only
             -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include)
add_test(NAME abi.CHeadersStandAlone COMMAND ${CMAKE_C_COMPILER} -std=c11 ${strictly} -x c ${c_headers})
add_test(NAME abi.CxxHeadersStandAlone
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 ${strictly} -x c++-header ${cxx_headers})

add_test(NAME abi.ExportsWhatItDeclares
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh $<TARGET_FILE:apse> ${c_headers})

# With every GPU hidden, as on a machine that has none.
add_executable(apse-fallback fallback.c)
target_link_libraries(apse-fallback PRIVATE Apse::apse)
foreach(hidden "" -1)
  add_test(NAME abi.FallsBack${hidden}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_fallback.sh $<TARGET_FILE:apse-fallback> "${hidden}")
endforeach()
