#include "tests/survival/pair.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <set>

namespace apse::test {
namespace {

int run_rank(const std::function<void(Link&)>& body, int rank, int socket, int last_words) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Link link{rank, socket, last_words};
  EXPECT_NO_THROW(body(link));
  static_cast<void>(std::fflush(nullptr));
  return ::testing::Test::HasFailure() ? 1 : 0;
}

}  // namespace

JobEnd run_pair(const std::function<void(Link&)>& body, bool exits_in_full) {
  std::array<int, 2> sockets{};
  std::array<int, 2> words{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) != 0 || pipe(words.data()) != 0) {
    throw std::system_error{errno, std::generic_category()};
  }
  static_cast<void>(std::fflush(nullptr));
  std::set<pid_t> running;
  for (int rank = 0; const int socket : sockets) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error{errno, std::generic_category()};
    if (child == 0) (exits_in_full ? std::exit : _exit)(run_rank(body, rank, socket, words[1]));
    running.insert(child);
    ++rank;
  }
  for (const int file : {sockets[0], sockets[1], words[1]}) close(file);

  JobEnd end;
  for (int status = 0; !running.empty();) {
    running.erase(wait(&status));
    if (status == 0 || end.status != 0) continue;
    end.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    for (const pid_t other : running) kill(other, SIGKILL);
  }
  std::array<char, 1024> text{};
  if (read(words[0], text.data(), text.size() - 1) > 0) end.last_words = text.data();
  close(words[0]);
  return end;
}

}  // namespace apse::test
