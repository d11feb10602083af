#pragma once

#include <memory>

#include "io/file.hpp"

struct z_stream_s;

namespace cpn::detail {

bool is_gzip(Bytes bytes);

/// Unpacks a gzip file a piece at a time.
class Inflater {
 public:
  /// @param origin names the file in errors, and must outlive this
  explicit Inflater(const Source& origin);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  /// Fills `out` unless `packed` runs out first, and returns the number of bytes.
  /// @param packed loses the bytes that were used
  std::size_t inflate(Bytes& packed, std::span<std::byte> out);
  /// Rejects a file that has run out too early.
  void finish() const;

 private:
  const Source& origin_;
  std::unique_ptr<z_stream_s> stream_;
  bool whole_ = false;
};

/// The content of a gzip file, or its first `most` bytes.
Source gunzip(const Source& source, std::size_t most);
/// The size of that, without the memory for it.
std::size_t gunzipped_size(const Source& source, std::size_t most);

}  // namespace cpn::detail
