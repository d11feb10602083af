// Files in, and whole files out. Every failure is a FileError that names the file.
#pragma once

#include <bit>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cpn::detail {

static_assert(std::endian::native == std::endian::little, "files are read and written in place");

using Bytes = std::span<const std::byte>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Bytes to be parsed, with the name that messages give them.
struct Source {
  std::string name = {};
  Bytes bytes = {};
  std::shared_ptr<const void> owner = {};  ///< null where the caller keeps the bytes alive

  /// Throws "cannot read NAME: why".
  [[noreturn]] void reject(std::string_view why) const;
};

/// A file or a pipe that is open for reading.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Has the name for messages, and no bytes.
  const Source& origin() const { return origin_; }
  /// Fills `out` unless the file ends first, and returns the number of bytes.
  std::size_t read(std::span<std::byte> out);
  /// Maps a regular file, and reads anything else (a pipe, say) to its end.
  Source read_all();

 private:
  Source origin_;
  int descriptor_ = -1;
};

inline Source read_file(const std::filesystem::path& path) { return InputFile(path).read_all(); }

/// A file that appears whole or not at all.
///
/// Bytes go to a temporary file beside the target, which `commit` syncs and renames. Symbolic links
/// are followed, and an existing file's permissions are kept. A target that cannot be replaced (a
/// pipe, a device, /dev/stdout) is written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards what has not been committed.
  ~OutputFile();

  void write(Bytes bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  void open_temporary(unsigned mode);
  /// Lets the disk work alongside us, so that `commit` has little left to wait for.
  void start_write_back();
  /// Throws for `errno` unless `succeeded`, and closes the file so that no retry can commit a hole.
  void check(bool succeeded);

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;  ///< empty when writing directly, and once committed
  int descriptor_ = -1;
  std::size_t unsynced_ = 0;
};

}  // namespace cpn::detail
