#include "io/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "network/storage.hpp"

namespace cpn::detail {
namespace {

constexpr int kGzipWindowBits = 16 + MAX_WBITS;
/// zlib counts bytes in 32 bits.
constexpr std::size_t kLargestStep = std::size_t{1} << 30;

}  // namespace

bool is_gzip(Bytes bytes) {
  return bytes.size() >= 4 && as_text(bytes).starts_with("\x1F\x8B\x08");
}

Inflater::Inflater(const Source& origin) : origin_(origin), stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), kGzipWindowBits) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

std::size_t Inflater::inflate(Bytes& packed, std::span<std::byte> out) {
  z_stream& stream = *stream_;
  std::size_t size = 0;
  while (size < out.size() && !(whole_ && packed.empty())) {
    // Another member follows, as bgzip and `cat a.gz b.gz` write.
    if (whole_) inflateReset(&stream);
    const std::size_t offered = std::min(packed.size(), kLargestStep);
    const std::size_t room = std::min(out.size() - size, kLargestStep);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + size);
    stream.avail_out = room;
    const int status = ::inflate(&stream, Z_NO_FLUSH);
    packed = packed.subspan(offered - stream.avail_in);
    size += room - stream.avail_out;
    whole_ = status == Z_STREAM_END;

    if (status == Z_BUF_ERROR) break;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && !whole_) {
      origin_.reject(std::string("its gzip stream is damaged: ") +
                     (stream.msg != nullptr ? stream.msg : zError(status)));
    }
  }
  return size;
}

void Inflater::finish() const {
  if (!whole_) origin_.reject("it is truncated: its gzip stream ends early");
}

Source gunzip(const Source& source, std::size_t most) {
  const auto plain = std::make_shared<Storage<std::byte>>(most);
  Inflater inflater(source);
  Bytes packed = source.bytes;
  const std::size_t size = inflater.inflate(packed, *plain);
  if (size < most) inflater.finish();
  return {source.name, {plain->data(), size}, plain};
}

std::size_t gunzipped_size(const Source& source, std::size_t most) {
  Storage<std::byte> scratch(std::size_t{1} << 18);
  Inflater inflater(source);
  Bytes packed = source.bytes;
  for (std::size_t size = 0; size < most;) {
    const std::size_t count = inflater.inflate(packed, scratch);
    if (count == 0) {
      inflater.finish();
      return size;
    }
    size += count;
  }
  return most;
}

}  // namespace cpn::detail
