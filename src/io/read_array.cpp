// Tells the formats apart: by content where they have magic, and otherwise by name.
#include <algorithm>

#include "cpn/data_table.hpp"
#include "io/formats.hpp"
#include "io/gzip.hpp"

namespace cpn {
namespace {

using namespace detail;

/// UTF-16 is text too, though reading it takes an option.
bool is_text(std::string_view content) {
  const auto printable = [](unsigned char c) {
    return c >= ' ' || (c >= '\t' && c <= '\r') || c == '\x1B';
  };
  return std::ranges::all_of(content.substr(0, 32), printable) || content.starts_with("\xFF\xFE") ||
         content.starts_with("\xFE\xFF");
}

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
  if (is_text(content)) {
    return "it is text, such as CSV, where an array is needed; give a table in place of --x and "
           "--y, or convert it with "
           "numpy.save(OUT, numpy.loadtxt(IN, delimiter=',', ndmin=2))";
  }
  return "it is neither .npy nor IDX, and its name does not end in .fvecs, .ivecs or .bvecs";
}

/// The element type of a file whose name says that it is .fvecs or the like.
std::optional<DType> vecs_type(const std::filesystem::path& path) {
  const std::filesystem::path suffix = (path.extension() == ".gz" ? path.stem() : path).extension();
  if (suffix == ".fvecs") return DType::float32;
  if (suffix == ".ivecs") return DType::int32;
  if (suffix == ".bvecs") return DType::uint8;
  return {};
}

/// Unpacks no more than the header promises, and holds much only of a file that keeps that promise.
Source gunzip_dense(const Source& packed, const Layout& layout) {
  constexpr std::size_t kUsualRatio = 16;
  const std::size_t size = file_size_of(packed, layout);
  if (size / kUsualRatio > packed.bytes.size())
    check_size(packed, layout, gunzipped_size(packed, size + 1));
  return gunzip(packed, size + 1);
}

/// These files do not state their size, so ever longer starts are checked.
Source gunzip_vecs(const Source& packed, DType dtype) {
  for (std::size_t most = std::max(kMaxArrayHeader, 8 * packed.bytes.size());; most *= 4) {
    Source plain = gunzip(packed, most);
    if (plain.bytes.size() < most) return plain;
    check_vecs(plain, dtype);
  }
}

/// Enough of a file to hold any header.
Source start_of(const Source& source) {
  return is_gzip(source.bytes) ? gunzip(source, kMaxArrayHeader) : source;
}

}  // namespace

Array detail::parse_array(const Source& source, std::optional<DType> vecs) {
  const Source start = start_of(source);
  const bool packed = is_gzip(source.bytes);
  if (start.bytes.empty()) source.reject("it is empty");

  const bool npy = is_npy(start.bytes);
  if (vecs && !npy) {
    return read_vecs(packed ? gunzip_vecs(source, *vecs) : source, *vecs);
  }
  if (!npy && !is_idx(start.bytes)) source.reject(diagnose(as_text(start.bytes)));
  const Layout layout = npy ? npy_layout(start) : idx_layout(start);
  return read_dense(packed ? gunzip_dense(source, layout) : source, layout);
}

Array read_array(const std::filesystem::path& path) {
  return parse_array(read_file(path), vecs_type(path));
}

FileKind file_kind(const std::filesystem::path& path) {
  if (vecs_type(path)) return FileKind::array;
  std::error_code absent;
  if (std::filesystem::is_other(path, absent)) return FileKind::unknown;
  return is_text(as_text(start_of(read_file(path)).bytes)) ? FileKind::table : FileKind::array;
}

}  // namespace cpn
