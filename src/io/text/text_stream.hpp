#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.hpp"
#include "io/gzip.hpp"
#include "network/storage.hpp"

namespace cpn::detail {

/// The most text that a row may take.
inline constexpr std::size_t kMaxRowBytes = std::size_t{1} << 26;

/// A window of UTF-8 that moves over a file or a pipe, gzipped or not.
class TextStream {
 public:
  /// @throws InvalidArgument for an encoding that iconv does not know
  TextStream(const std::filesystem::path& path, const std::string& encoding);

  const Source& origin() const { return file_.origin(); }

  /// Whole lines from the first byte that is not consumed: about `size` bytes, or the rest of the
  /// file, and at least one line if there is one. The last ends in a line break, even where the
  /// file has none. They are valid until the next call.
  /// @param line the number of the first, for errors
  std::string_view lines(std::size_t size, std::int64_t line);
  /// Whether those were all.
  bool ended() const { return ended_; }
  void consume(std::size_t bytes) { start_ += bytes; }

 private:
  std::size_t read_bytes(std::span<std::byte> out);
  /// Appends to `text_`, and returns false at bytes that are not text.
  bool read_text();
  bool convert();

  InputFile file_;
  Storage<std::byte> packed_;
  Bytes unread_;  ///< within `packed_`
  std::optional<Inflater> inflater_;

  std::string encoding_;
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::string unconverted_;  ///< at most the start of one character

  Storage<char> text_;
  std::size_t start_ = 0;
  std::size_t whole_ = 0;  ///< where the last whole line in `text_` ends
  bool ended_ = false;
};

}  // namespace cpn::detail
