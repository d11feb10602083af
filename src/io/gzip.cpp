#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "io/formats.hpp"
#include "network/storage.hpp"

namespace cpn::detail {
namespace {

constexpr int kGzipWindowBits = 16 + MAX_WBITS;
/// zlib counts bytes in 32 bits.
constexpr std::size_t kLargestStep = std::size_t{1} << 30;

/// A gzip file ends with its size modulo 2^32, which damage can make anything.
std::size_t likely_size(Bytes packed) {
  constexpr std::size_t kPlausibleRatio = 16;
  std::uint32_t claimed = 0;
  std::memcpy(&claimed, packed.last(sizeof(claimed)).data(), sizeof(claimed));
  return std::clamp<std::size_t>(claimed, packed.size(), kPlausibleRatio * packed.size());
}

}  // namespace

bool is_gzip(Bytes bytes) {
  return bytes.size() >= 4 && as_text(bytes).starts_with("\x1F\x8B\x08");
}

Source gunzip(const Source& source) {
  z_stream stream = {};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> end(&stream, inflateEnd);

  const auto plain = std::make_shared<Storage<std::byte>>(likely_size(source.bytes) + 1);
  std::size_t size = 0;
  for (Bytes rest = source.bytes;;) {
    if (size == plain->size()) plain->resize(2 * size);
    const std::size_t offered = std::min(rest.size(), kLargestStep);
    const std::size_t room = std::min(plain->size() - size, kLargestStep);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(plain->data() + size);
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    rest = rest.subspan(offered - stream.avail_in);
    size += room - stream.avail_out;

    if (status == Z_STREAM_END) {
      if (rest.empty()) return {source.name, {plain->data(), size}, plain};
      inflateReset(&stream);  // Another member follows, as bgzip and `cat a.gz b.gz` write.
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status == Z_BUF_ERROR) {
      source.reject("it is truncated: its gzip stream ends early");
    } else if (status != Z_OK) {
      source.reject(std::string("its gzip stream is damaged: ") +
                    (stream.msg != nullptr ? stream.msg : zError(status)));
    }
  }
}

}  // namespace cpn::detail
