# Warnings and sanitizers for everything in this tree.
set(host_warnings -Wall -Wextra -Wshadow -Wconversion)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_warnings};-Wpedantic>")
list(JOIN host_warnings "," joined)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${joined}>")
# Recent versions of Clang warn inside libstdc++ 12's std::stable_sort. GCC keeps this warning.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)

if(APSE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()

if(APSE_HAS_HIPCC)
  list(APPEND APSE_KERNEL_FLAGS -Wall -Wextra -Wshadow $<$<BOOL:${APSE_WERROR}>:-Werror>)
endif()

if(APSE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${APSE_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${APSE_SANITIZE})
endif()
