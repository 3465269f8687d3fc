// What the processes of a node send over their Unix socket, to divide the cards.
#include <algorithm>

#include "base/failure.hpp"
#include "comm/local_meeting.hpp"
#include "runtime/topology/card_share.hpp"
#include "tests/fuzz/runtime/targets.hpp"

namespace apse::fuzz {
namespace {

std::vector<impl::LocalProcess> meet_the_sender_of(const std::string& message) {
  std::vector<std::string> notes(3, impl::note_of({{0, 1}, {{"0:1a", {0, 1}}, {"0:2b", {2}}}}));
  impl::comm::file_note(message, notes);
  std::vector<impl::LocalProcess> processes(notes.size());
  std::ranges::transform(notes, processes.begin(), impl::process_in);
  return processes;
}

bool check_local_note(std::string_view input) {
  const auto processes = unless_refused<impl::Failure>(
      " name", [&] { return meet_the_sender_of(std::string{input}); });
  if (!processes) return false;
  const std::vector<std::vector<int>> shares = impl::divide_cards(*processes);
  for (std::size_t rank = 0; rank < processes->size(); ++rank) {
    const impl::LocalProcess& process = (*processes)[rank];
    const std::string note = impl::note_of(process);
    require(impl::note_of(impl::process_in(note)) == note, "a note survives the round trip");
    const std::vector<int>& share = shares.at(rank);
    require(!share.empty() && share.front() >= 0 && share.back() < std::ssize(process.cards),
            "each process gets some of the cards that it sees");
  }
  return true;
}

}  // namespace

Target local_notes() {
  return {"local_notes",
          check_local_note,
          {"1\n 2 3\n\"0:2b\" 2 3\n\"0:1a\" 0 1\n", "2\n\n\"\"\n\"\"\n\"a \\\"b\" 7\n"},
          {"", "3\n\n\"a\"\n", "-1\n\n\"a\"\n", "1", "1\n 0 1\n", "1\n 3 2\n\"a\"\n"},
          1000};
}

}  // namespace apse::fuzz
