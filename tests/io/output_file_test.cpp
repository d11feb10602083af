#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cpn/io.hpp"
#include "files.hpp"
#include "io/file.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

namespace fs = std::filesystem;
using detail::OutputFile;
using ::testing::AllOf;
using ::testing::HasSubstr;

void write_whole(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

class OutputFiles : public ::testing::Test {
 protected:
  TempFolder folder;
  fs::path path = folder.write("out", "old");
};

TEST_F(OutputFiles, TheOldContentStaysUntilTheCommit) {
  OutputFile file(path);
  file.write("new");
  EXPECT_EQ(content_of(path), "old");
  file.commit();
  EXPECT_EQ(content_of(path), "new");
  EXPECT_EQ(files_in(folder.path()), 1);
}

TEST_F(OutputFiles, AFailedWriteLeavesTheOldFileAndNothingElse) {
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight = {8, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  {
    OutputFile file(path);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::string message = file_error([&] { file.write("more than eight bytes"); });
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_THAT(message, AllOf(HasSubstr(path.string()), HasSubstr("too large")));
    EXPECT_THROW(file.commit(), FileError);
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(files_in(folder.path()), 1);
}

TEST_F(OutputFiles, PermissionsAreKeptAndNewFilesFollowTheUmask) {
  fs::permissions(path, fs::perms{0664});
  const mode_t usual = umask(027);
  write_whole(path, "new");
  write_whole(folder / "fresh", "new");
  umask(usual);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0664});
  EXPECT_EQ(fs::status(folder / "fresh").permissions(), fs::perms{0640});
}

TEST_F(OutputFiles, LinksAreFollowedEvenToAFileThatIsNotThereYet) {
  fs::create_symlink("out", folder / "link");
  fs::create_symlink("future", folder / "dangling");
  write_whole(folder / "link", "new");
  write_whole(folder / "dangling", "born");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(content_of(path), "new");
  EXPECT_EQ(content_of(folder / "future"), "born");
}

TEST_F(OutputFiles, AnOpenDescriptorIsAppendedToAndNotReplaced) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND);
  write_whole("/dev/fd/" + std::to_string(descriptor), " and new");
  close(descriptor);
  EXPECT_EQ(content_of(path), "old and new");
}

TEST_F(OutputFiles, ANamedPipeCarriesAnArrayFromWriterToReader) {
  const fs::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  check_writable(pipe);  // Must not wait for a reader.
  const Matrix<float> values(1000, 100, 7);
  const std::jthread writer([&] { write_npy(pipe, values); });
  EXPECT_EQ(to_floats(read_array(pipe)), values);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(OutputFiles, CheckingNamesTheCauseAndChangesNothing) {
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT(file_error([&] { check_writable(folder / "absent/out"); }),
              AllOf(HasSubstr("absent/out"), HasSubstr("No such file")));
  EXPECT_THAT(file_error([&] { check_writable(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(file_error([&] { check_writable(folder / "loop"); }), HasSubstr("symbolic links"));
  EXPECT_THAT(file_error([&] { check_writable(""); }), HasSubstr("empty"));
  check_writable(path);
  check_writable(folder / "fresh");
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(files_in(folder.path()), 2);
}

}  // namespace
}  // namespace cpn::test
