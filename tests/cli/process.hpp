#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace cpn::test {

struct Outcome {
  int status = 0;  ///< minus the signal's number, if one ended the process
  std::string out = {};
  std::string err = {};
};

/// The `cpn` command, running in `folder`.
class Process {
 public:
  /// @param arguments for a shell, so they may redirect
  /// @param terminal  whether standard error is a terminal
  Process(const std::filesystem::path& folder, const std::string& arguments, bool terminal = false);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Each reads until its stream has shown `text`, and returns false if it ends first.
  bool await_out(std::string_view text) { return read_until(outcome_.out, text); }
  bool await_err(std::string_view text) { return read_until(outcome_.err, text); }

  void send(int signal) const;
  /// Stops reading standard output, as `head` does.
  void close_out();
  Outcome finish();

 private:
  bool read_until(const std::string& seen, std::string_view text);
  bool read_some();

  pid_t pid_ = -1;
  int out_ = -1;
  int err_ = -1;
  Outcome outcome_;
};

}  // namespace cpn::test
