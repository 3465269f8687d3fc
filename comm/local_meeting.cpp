#include "comm/local_meeting.hpp"

#include <map>
#include <sstream>
#include <utility>

#include "base/failure.hpp"
#include "comm/local_socket.hpp"

namespace apse::impl::comm {
namespace {

/// Local rank 0 is the host, and the others are its guests.
using Guests = std::map<int, LocalSocket>;

std::string socket_name(const LocalJob& job) {
  return fmt::format("meeting of {} in {}", job.size, job.id);
}

std::string message_from(int rank, const std::string& note) {
  return fmt::format("{}\n{}", rank, note);
}

// The listener is gone before anyone is answered, so a quick guest cannot bring its next note here.
Guests admit_guests(const LocalJob& job, Deadline deadline, std::vector<std::string>& notes) {
  const LocalSocket listener = LocalSocket::listen(socket_name(job));
  Guests guests;
  while (std::ssize(guests) < job.size - 1) {
    LocalSocket guest = listener.accept(deadline);
    const int rank = file_note(guest.receive(deadline), notes);
    if (rank == 0 || !guests.emplace(rank, std::move(guest)).second) {
      fail(APSE_ERR_STATE, "two processes claim local rank {}", rank);
    }
  }
  return guests;
}

void host(const LocalJob& job, Deadline deadline, std::vector<std::string>& notes) {
  const Guests guests = admit_guests(job, deadline, notes);
  // One that has left acts without the notes, so the others must too.
  for (const auto& [rank, guest] : guests) {
    if (guest.peer_has_left()) fail(APSE_ERR_STATE, "local rank {} gave up or ended", rank);
  }
  for (const auto& [ignored, guest] : guests) {
    int rank = 0;
    for (const std::string& note : notes) guest.send(message_from(rank++, note), deadline);
  }
}

void visit(const LocalJob& job, Deadline deadline, std::vector<std::string>& notes) {
  const LocalSocket link = LocalSocket::connect(socket_name(job), deadline);
  link.send(message_from(job.rank, notes[static_cast<std::size_t>(job.rank)]), deadline);
  for (int taken = 0; taken < job.size; ++taken) file_note(link.receive(deadline), notes);
}

}  // namespace

int file_note(const std::string& message, std::vector<std::string>& notes) {
  std::istringstream text{message};
  int rank = -1;
  if (!(text >> rank) || text.get() != '\n' || rank < 0 || rank >= std::ssize(notes)) {
    fail(APSE_ERR_STATE, "a message names no local rank of this job");
  }
  notes[static_cast<std::size_t>(rank)] = message.substr(static_cast<std::size_t>(text.tellg()));
  return rank;
}

std::vector<std::string> meet(const LocalJob& job, const std::string& note,
                              std::chrono::milliseconds patience) {
  const Deadline deadline = std::chrono::steady_clock::now() + patience;
  std::vector<std::string> notes(static_cast<std::size_t>(job.size));
  notes[static_cast<std::size_t>(job.rank)] = note;
  job.rank == 0 ? host(job, deadline, notes) : visit(job, deadline, notes);
  return notes;
}

}  // namespace apse::impl::comm
