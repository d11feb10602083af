#include "io/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <system_error>
#include <tuple>
#include <utility>

#include "network/fail.hpp"
#include "network/storage.hpp"

namespace cpn::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWriteBackBytes = std::size_t{8} << 20;

std::string last_error() { return std::generic_category().message(errno); }

void map(int descriptor, std::size_t size, Source& source) {
  void* const memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (memory == MAP_FAILED) source.reject(last_error());
  source.owner = std::shared_ptr<void>(memory, [size](void* start) { ::munmap(start, size); });
  source.bytes = {static_cast<const std::byte*>(memory), size};
}

void read_to_end(InputFile& file, Source& source) {
  const auto buffer = std::make_shared<Storage<std::byte>>();
  std::size_t size = 0;
  while (size == buffer->size()) {
    buffer->resize(std::max(2 * size, std::size_t{1} << 16));
    size += file.read(std::span(*buffer).subspan(size));
  }
  source.owner = buffer;
  source.bytes = {buffer->data(), size};
}

/// The N of "/dev/fd/N" or "/proc/self/fd/N", where /dev/stdout leads; otherwise -1.
int descriptor_named_by(const fs::path& path) {
  int descriptor = -1;
  if (path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd") {
    const std::string number = path.filename();
    std::from_chars(number.data(), number.data() + number.size(), descriptor);
  }
  return descriptor;
}

/// Where a chain of links ends, whether or not a file is there. A loop is left for `stat` to
/// report.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 64;
  for (int link = 0; link < kMaxLinks && descriptor_named_by(path) < 0; ++link) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

void Source::reject(std::string_view why) const {
  fail<FileError>("cannot read {}: {}", name, why);
}

InputFile::InputFile(const fs::path& path) : origin_{.name = fmt::format("'{}'", path.string())} {
  // /dev/stdin cannot be opened anew where it is a socket, or another user's pipe.
  const int inherited = descriptor_named_by(follow_links(path));
  descriptor_ = inherited >= 0 ? ::fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                               : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) origin_.reject(last_error());
}

InputFile::~InputFile() { ::close(descriptor_); }

std::size_t InputFile::read(std::span<std::byte> out) {
  std::size_t size = 0;
  while (size < out.size()) {
    const ssize_t count = ::read(descriptor_, out.data() + size, out.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) origin_.reject(last_error());
    if (count > 0) size += count;
  }
  return size;
}

Source InputFile::read_all() {
  Source source = origin_;
  struct stat status = {};
  if (::fstat(descriptor_, &status) != 0) source.reject(last_error());
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    map(descriptor_, status.st_size, source);
  } else {
    read_to_end(*this, source);
  }
  return source;
}

OutputFile::OutputFile(const fs::path& path) : name_(path), target_(follow_links(path)) {
  if (path.empty()) fail<FileError>("cannot write a file whose name is empty");
  if (const int inherited = descriptor_named_by(target_); inherited >= 0) {
    // Sharing the descriptor keeps its offset, so `>> log` appends.
    descriptor_ = ::fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    check(descriptor_ >= 0);
    return;
  }
  struct stat old = {};
  if (::stat(target_.c_str(), &old) != 0) {
    check(errno == ENOENT);
    open_temporary(0666);
  } else if (S_ISREG(old.st_mode)) {
    check(::access(target_.c_str(), W_OK) == 0);
    open_temporary(old.st_mode & 0700);
    // Both may be refused: only root can give a file away, and some file systems have no modes.
    std::ignore = ::fchown(descriptor_, ::geteuid() == 0 ? old.st_uid : -1, old.st_gid);
    std::ignore = ::fchmod(descriptor_, old.st_mode & 0777);
  } else {
    descriptor_ = ::open(target_.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::open_temporary(unsigned mode) {
  static std::atomic<unsigned> serial = 0;
  do {
    temporary_ = target_.parent_path() / fmt::format(".cpn-{}-{}.tmp", ::getpid(), serial++);
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  check(descriptor_ >= 0);
}

void OutputFile::write(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(descriptor_, bytes.data(), std::min(bytes.size(), kWriteBackBytes));
    check(count >= 0 || errno == EINTR);
    if (count <= 0) continue;
    bytes = bytes.subspan(count);
    unsynced_ += count;
    if (unsynced_ >= kWriteBackBytes) start_write_back();
  }
}

void OutputFile::start_write_back() {
  unsynced_ = 0;
#ifdef __linux__
  if (!temporary_.empty()) ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

void OutputFile::commit() {
  if (!temporary_.empty()) check(::fsync(descriptor_) == 0);
  check(::close(std::exchange(descriptor_, -1)) == 0);
  if (!temporary_.empty()) check(::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void OutputFile::check(bool succeeded) {
  if (succeeded) return;
  const std::string cause = last_error();
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  fail<FileError>("cannot write '{}': {}", name_, cause);
}

}  // namespace cpn::detail
