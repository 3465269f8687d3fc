// Stands before libstdc++'s header of this name. In device code, Clang 15 crashes on the
// constraints of std::pair's assignment, and so on any std::map. The pair without concepts has the
// same layout.
#if defined(__clang__) && __clang_major__ < 16
#include <bits/move.h>
#include <compare>
#include <type_traits>
#pragma push_macro("__cpp_lib_concepts")
#undef __cpp_lib_concepts
#include_next <bits/stl_pair.h>
#pragma pop_macro("__cpp_lib_concepts")
#else
#include_next <bits/stl_pair.h>
#endif
