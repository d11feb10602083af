#include "process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

namespace cpn::test {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

void drain(int& descriptor, std::string& text) {
  char buffer[4096];
  const ssize_t count = read(descriptor, buffer, sizeof(buffer));
  if (count > 0) {
    text.append(buffer, count);
  } else {
    close(std::exchange(descriptor, -1));
  }
}

}  // namespace

Process::Process(const std::filesystem::path& folder, const std::string& arguments, bool terminal) {
  int out[2];
  int err[2];
  check(pipe2(out, O_CLOEXEC) == 0);
  fcntl(out[0], F_SETPIPE_SZ, 1);  // One page, so that long output waits for the test.
  check((terminal ? openpty(&err[0], &err[1], nullptr, nullptr, nullptr) : pipe2(err, O_CLOEXEC)) ==
        0);
  const std::string script = "exec \"$0\" " + arguments;
  pid_ = fork();
  check(pid_ >= 0);
  if (pid_ == 0) {
    // Whatever runs the tests may have ignored these.
    for (const int signal : {SIGINT, SIGPIPE}) std::signal(signal, SIG_DFL);
    dup2(out[1], STDOUT_FILENO);
    dup2(err[1], STDERR_FILENO);
    if (chdir(folder.c_str()) == 0) {
      execl("/bin/sh", "sh", "-c", script.c_str(), CPN_COMMAND, nullptr);
    }
    _exit(127);
  }
  close(out[1]);
  close(err[1]);
  out_ = out[0];
  err_ = err[0];
}

Process::~Process() {
  if (pid_ < 0) return;
  send(SIGKILL);
  finish();
}

void Process::send(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Process::close_out() { close(std::exchange(out_, -1)); }

Outcome Process::finish() {
  while (read_some()) {
  }
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return outcome_;
}

bool Process::read_until(const std::string& seen, std::string_view text) {
  while (seen.find(text) == std::string::npos) {
    if (!read_some()) return false;
  }
  return true;
}

bool Process::read_some() {
  if (out_ < 0 && err_ < 0) return false;
  pollfd streams[] = {{out_, POLLIN, 0}, {err_, POLLIN, 0}};
  poll(streams, 2, -1);
  if (streams[0].revents != 0) drain(out_, outcome_.out);
  if (streams[1].revents != 0) drain(err_, outcome_.err);
  return true;
}

}  // namespace cpn::test
