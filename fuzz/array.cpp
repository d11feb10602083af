// .npy, IDX and the vecs formats, gzipped or not. The last byte picks the file's name.
#include "harness.hpp"
#include "io/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cpn;
  if (size == 0) return 0;
  constexpr std::optional<DType> kVecs[] = {{}, DType::float32, DType::int32, DType::uint8};
  // A copy of the exact size shows any read beyond it, as a mapped file would not.
  const std::vector<std::uint8_t> content(data, data + size - 1);
  try {
    const Array array = detail::parse_array({"input", std::as_bytes(std::span(content))},
                                            kVecs[data[size - 1] % 4]);
    fuzz::require(to_floats(array).rows() == array.rows(), "every value can be read");
  } catch (const FileError&) {
    return 0;
  }
  return 0;
}
