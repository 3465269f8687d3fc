#include "runtime/remote/mapped/file_drop.hpp"

#include <unistd.h>

#include <string_view>

#include "base/failure.hpp"
#include "base/spin.hpp"

namespace apse::impl {
namespace {

FileDrop::Ticket random_ticket() {
  FileDrop::Ticket ticket{};
  if (getentropy(&ticket, sizeof(ticket)) != 0) {
    fail(APSE_ERR_STATE, "the system gives no random numbers");
  }
  return ticket;
}

std::string_view as_letters(const std::array<std::uint32_t, 4>& words) {
  return {reinterpret_cast<const char*>(words.data()), sizeof(words)};
}

}  // namespace

FileDrop::FileDrop()
    : ticket_{random_ticket()}, listener_{comm::LocalSocket::listen(as_letters(ticket_.name))} {}

// Each step finds the one before it done, so none has anything to wait for.

void FileDrop::deliver(const Ticket& ticket, const gpu::FileDescriptor& file) {
  const comm::Deadline now = Clock::now();
  comm::LocalSocket::connect(as_letters(ticket.name), now)
      .send_file(as_letters(ticket.password), file.number(), now);
}

gpu::FileDescriptor FileDrop::take() const {
  const comm::Deadline now = Clock::now();
  return gpu::FileDescriptor{listener_.accept(now).receive_file(as_letters(ticket_.password), now)};
}

}  // namespace apse::impl
