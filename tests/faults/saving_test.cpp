// A save is killed, or runs out of disk, at each of its calls to the system in turn.
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "cpn/cpn.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace {

int calls_left = -1;
bool kills = false;

/// Whether this is the call that finds the disk full. It does not return if it is to be killed.
bool strikes() {
  if (calls_left < 0 || calls_left-- > 0) return false;
  if (kills) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names.
extern "C" {
ssize_t __real_write(int descriptor, const void* bytes, std::size_t count);
int __real_fsync(int descriptor);
int __real_rename(const char* from, const char* to);

ssize_t __wrap_write(int descriptor, const void* bytes, std::size_t count) {
  // Short writes put some of the faults in the middle of a tensor.
  if (calls_left >= 0) count = std::min<std::size_t>(count, 1000);
  return strikes() ? -1 : __real_write(descriptor, bytes, count);
}
int __wrap_fsync(int descriptor) { return strikes() ? -1 : __real_fsync(descriptor); }
int __wrap_rename(const char* from, const char* to) {
  return strikes() ? -1 : __real_rename(from, to);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace cpn::test {
namespace {

class Saving : public ::testing::Test {
 protected:
  Saving() { old.save(path); }
  ~Saving() override { calls_left = -1; }

  Context context{{.device = "reference"}};
  TempFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
  Network old = Network::store(context, gaussian(3, 2, 1));
  Network fresh = Network::store(context, gaussian(100, 8, 2));
};

TEST_F(Saving, AKillAtAnyPointLeavesOneWholeModel) {
  int kills_before_the_rename = 0;
  for (int call = 0; !same_bits(Network::load(path), fresh); ++call) {
    ASSERT_TRUE(same_bits(Network::load(path), old));
    kills_before_the_rename = call;
    const pid_t child = fork();
    if (child == 0) {
      kills = true;
      calls_left = call;
      fresh.save(path);
      _exit(0);
    }
    ASSERT_EQ(waitpid(child, nullptr, 0), child);
  }
  EXPECT_GE(kills_before_the_rename, 6);
}

TEST_F(Saving, AFullDiskAtAnyPointLeavesTheOldModelAndNoLitter) {
  int call = 0;
  for (;; ++call) {
    calls_left = call;
    try {
      fresh.save(path);
      break;
    } catch (const FileError& error) {
      EXPECT_NE(std::string_view(error.what()).find("No space left"), std::string_view::npos);
    }
    ASSERT_TRUE(same_bits(Network::load(path), old));
    const std::filesystem::directory_iterator files(folder.path());
    ASSERT_EQ(std::distance(begin(files), end(files)), 1);
  }
  calls_left = -1;
  EXPECT_GE(call, 6);
  EXPECT_TRUE(same_bits(Network::load(path), fresh));
}

}  // namespace
}  // namespace cpn::test
