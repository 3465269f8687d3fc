# Warnings and sanitizers for everything in this tree.
set(host_warnings -Wall -Wextra -Wshadow -Wconversion)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_warnings};-Wpedantic>")
list(JOIN host_warnings "," joined)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${joined}>")

if(APSE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()

if(APSE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${APSE_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${APSE_SANITIZE})
endif()
