// Tells the formats apart: by content where they have magic, and otherwise by name.
#include <algorithm>

#include "io/formats.hpp"

namespace cpn {
namespace {

/// Why a file in none of our formats cannot be read, and what to do about it.
std::string_view diagnose(std::string_view content) {
  if (content.starts_with("PK\x03\x04")) {
    return "it is a zip archive, as .npz and PyTorch files are; unzip an .npz to get its .npy "
           "files";
  }
  if (content.starts_with("\x89HDF")) return "it is an HDF5 file; save its array with numpy.save";
  if (content.size() > 9 && content.substr(7, 3) == std::string_view("\0{\"", 3)) {
    return "it is a safetensors file, as models are, where an array is needed";
  }
  const auto printable = [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); };
  if (std::ranges::all_of(content.substr(0, 256), printable) || content.starts_with("\xFF\xFE")) {
    return "it is text, such as CSV, and cpn reads .npy, IDX and .fvecs; convert it with "
           "numpy.save(OUT, numpy.loadtxt(IN, delimiter=',', ndmin=2))";
  }
  return "it is neither .npy nor IDX, and its name does not end in .fvecs, .ivecs or .bvecs";
}

}  // namespace

Array read_array(const std::filesystem::path& path) {
  detail::Source source = detail::read_file(path);
  if (detail::is_gzip(source.bytes)) source = detail::gunzip(source);
  if (source.bytes.empty()) source.reject("it is empty");
  if (detail::is_npy(source.bytes)) return detail::read_dense(source, detail::npy_layout(source));

  const std::filesystem::path suffix = (path.extension() == ".gz" ? path.stem() : path).extension();
  if (suffix == ".fvecs") return detail::read_vecs(source, DType::float32);
  if (suffix == ".ivecs") return detail::read_vecs(source, DType::int32);
  if (suffix == ".bvecs") return detail::read_vecs(source, DType::uint8);

  if (detail::is_idx(source.bytes)) return detail::read_dense(source, detail::idx_layout(source));
  source.reject(diagnose(detail::as_text(source.bytes)));
}

}  // namespace cpn
