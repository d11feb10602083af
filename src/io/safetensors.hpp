// Named tensors and text in one checksummed safetensors file.
//
//   Safetensors out;
//   out.metadata["epoch"] = "3";
//   out.add("instar", table.view());
//   out.add("wins", wins);
//   out.save(path);
//
//   const Safetensors in = Safetensors::load(path);
//   const auto epoch = in.number<std::int64_t>("epoch");
//   const auto [units, dim] = in.matrix_shape<float>("instar");
//   Table table(units, dim);
//   in.copy("instar", table.overwrite());
//   wins = in.vector<std::int64_t>("wins", units);
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "cpn/view.hpp"
#include "io/file.hpp"

namespace cpn::detail {

/// Equal contents give equal bytes. Whatever a reader asks for and does not find, with the type and
/// shape that it names, is a FileError.
class Safetensors {
 public:
  /// An extent that a reader leaves to the file.
  static constexpr std::int64_t kAny = -1;

  /// The key "checksum" is the container's own, and is never in here.
  std::map<std::string, std::string> metadata;

  /// Tensors are not copied, and must outlive the writing. A matrix's rows lie end to end.
  template <class T>
  void add(const std::string& name, MatrixView<T> values) {
    const std::span<T> all(values.data(), values.rows() * values.cols());
    tensors_[name] = {
        dtype_of<std::remove_const_t<T>>(), {values.rows(), values.cols()}, std::as_bytes(all)};
  }
  template <std::ranges::contiguous_range Values>
  requires std::ranges::borrowed_range<Values>
  void add(const std::string& name, Values&& values) {
    tensors_[name] = {dtype_of<std::ranges::range_value_t<Values>>(),
                      {std::ranges::ssize(values)},
                      std::as_bytes(std::span(values))};
  }

  /// Writes as `OutputFile` does.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;
  /// Makes the checksum of an altered file match, for testing the checks that come after it.
  static void seal(std::span<std::byte> file);

  /// Checks the layout and the checksum. Every tensor then lies within the file, so its shape is
  /// safe to allocate.
  static Safetensors parse(Source source);
  static Safetensors load(const std::filesystem::path& path) { return parse(read_file(path)); }
  /// `bytes` must outlive the result.
  static Safetensors from_bytes(Bytes bytes) { return parse({"the given bytes", bytes}); }

  /// Throws a FileError that names the file that was read.
  [[noreturn]] void reject(std::string_view why) const { source_.reject(why); }

  /// Writes the metadata "format" and "format_version".
  void set_format(std::string_view format, int version);
  /// Rejects a file of another format, or of a version above `newest`.
  void require_format(std::string_view format, int newest) const;

  const std::string& text(const std::string& key) const;

  template <class T>
  T number(const std::string& key) const {
    const std::string& digits = text(key);
    T value = {};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size()) {
      reject("its metadata '" + key + "' is not a number in range");
    }
    return value;
  }

  /// Forgets all but `count` rows of a tensor, from `first` on.
  void keep_rows(const std::string& name, std::int64_t first, std::int64_t count);

  bool has(const std::string& name) const { return tensors_.contains(name); }

  template <class T>
  std::array<std::int64_t, 2> matrix_shape(const std::string& name) const {
    const Tensor& tensor = find(name, dtype_of<T>(), {kAny, kAny});
    return {tensor.shape[0], tensor.shape[1]};
  }

  /// @param out of the tensor's shape, with rows end to end
  template <class T>
  void copy(const std::string& name, MatrixView<T> out) const {
    find(name, dtype_of<T>(), {out.rows(), out.cols()}).copy_to(out.data());
  }

  template <class T>
  std::vector<T> vector(const std::string& name, std::int64_t size = kAny) const {
    const Tensor& tensor = find(name, dtype_of<T>(), {size});
    std::vector<T> values(tensor.shape[0]);
    tensor.copy_to(values.data());
    return values;
  }

  struct Tensor {
    DType dtype;
    std::vector<std::int64_t> shape;
    Bytes bytes;  ///< perhaps unaligned

    void copy_to(void* out) const { std::ranges::copy(bytes, static_cast<std::byte*>(out)); }
  };

 private:
  const Tensor& find(const std::string& name, DType dtype,
                     const std::vector<std::int64_t>& shape) const;
  /// The file in order. The first piece points into `header`.
  std::vector<Bytes> lay_out(std::string& header) const;

  std::map<std::string, Tensor> tensors_;
  Source source_;
};

}  // namespace cpn::detail
