// An image with none of Chapel's globals, whose launches need not wait to read a halt flag.
#include "tests/chapel/kernel.hpp"

namespace apse::test {

KERNEL(pass_gate, const int* opened, int* passed) {
  if (await(opened)) signal(passed);
}

}  // namespace apse::test
