// Runs a part of a test that may end the process.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ufunc::test {

// The status that waitpid gives for a forked child, which is 0 if `action` returns true within a minute.
template <class Action>
int status_of_child(const Action& action) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(action() ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace ufunc::test
