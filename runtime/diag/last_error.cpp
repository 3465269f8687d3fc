#include "runtime/diag/last_error.hpp"

#include <pthread.h>

namespace apse::impl {

LastError& last_error() {
  // A key's destructor runs after those of thread_local objects, which may still call Apse.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* error) { delete static_cast<LastError*>(error); });
    return created;
  }();
  auto* error = static_cast<LastError*>(pthread_getspecific(key));
  if (error == nullptr) pthread_setspecific(key, error = new LastError);
  return *error;
}

}  // namespace apse::impl
