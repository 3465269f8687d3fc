/* Opens the two libraries that its arguments name, each of which starts Apse. It does not link
 * Apse. */
#include <dlfcn.h>
#include <string.h>

#include "expect.h"
#include "library.h"

static const struct library* start(const char* path, void** handle) {
  *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  EXPECT(*handle != NULL);
  const struct library* library = dlsym(*handle, "offered");
  if (library->start() != 0) (void)fprintf(stderr, "%s\n", library->last_error());
  return library;
}

int main(int argc, char** argv) {
  void* handles[2];
  EXPECT(argc == 3);
  const struct library* first = start(argv[1], &handles[0]);
  const struct library* second = start(argv[2], &handles[1]);
  EXPECT(first != second);

  const int64_t handed_over = first->keep(11);
  const int64_t left_behind = first->keep(22);
  EXPECT(second->live_blocks() == 2);
  EXPECT(second->take(handed_over) == 11);
  EXPECT(first->live_blocks() == 1);

  EXPECT(first->stop() == 0 && dlclose(handles[0]) == 0);
  EXPECT(second->take(left_behind) == 22);
  EXPECT(second->take(second->keep(33)) == 33);

  EXPECT(second->stop() == 0);
  EXPECT(second->live_blocks() == -1 && strstr(second->last_error(), "not running") != NULL);
  EXPECT(dlclose(handles[1]) == 0);

  first = start(argv[1], &handles[0]);
  EXPECT(first->take(first->keep(44)) == 44 && first->stop() == 0);
  return 0;
}
