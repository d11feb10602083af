#include "table/cells.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "io/text/cells.hpp"
#include "network/fail.hpp"
#include "network/rows.hpp"
#include "table/blocks.hpp"

namespace cpn::detail {

Cells::Cells(const char* operation, InputView values, std::span<const std::string> names,
             std::int64_t first_row, int threads)
    : operation_(operation),
      names_(names),
      first_row_(first_row),
      threads_(threads),
      values_(values.rows() * values.cols()),
      observed_(values.rows()) {
  const MatrixView<float> out = view();
  for_each_block(rows(), out.cols(), threads, [&](std::int64_t first, std::int64_t count) {
    for (std::int64_t r = first; r < first + count; ++r) {
      rules::with_element_type(values.dtype(), values.row(r), [&](const auto* row) {
        float* const floats = out.row(r);
        for (std::int64_t c = 0; c < out.cols(); ++c) {
          floats[c] = rules::to_float(row[c * values.col_stride()]);
        }
      });
      if (const std::int64_t c = survey(r, FLT_MAX); c >= 0) {
        fail("{}: the value at row {}, column '{}', is infinite or beyond float32", operation,
             first_row + r, names[c]);
      }
    }
  });
}

std::int64_t Cells::survey(std::int64_t row, float largest) {
  const std::span values(view().row(row), names_.size());
  const auto too_large = [=](float value) { return std::abs(value) > largest; };
  std::int32_t observed = 0;
  std::int32_t beyond = 0;
  for (const float value : values) {
    observed += std::isnan(value) ? 0 : 1;
    beyond += too_large(value) ? 1 : 0;
  }
  observed_[row] = observed;
  return beyond == 0 ? -1 : std::ranges::find_if(values, too_large) - values.begin();
}

Missing Cells::missing() const {
  return std::ranges::count(observed_, std::ssize(names_)) == rows() ? Missing::error
                                                                     : Missing::mask;
}

void Cells::mask(std::span<const std::string> markers) {
  const CellReader reader(markers, '.', /*sure=*/false);
  if (!reader.has_numeric_markers()) return;
  std::ranges::replace_if(
      values_, [&](float value) { return reader.may_be_missing(value); }, NAN);
  for (std::int64_t r = 0; r < rows(); ++r) survey(r, FLT_MAX);
}

void Cells::keep(std::span<const std::int64_t> rows) {
  if (rows.size() == observed_.size()) return;
  const MatrixView<float> all = view();
  for (std::int64_t r = 0; r < std::ssize(rows); ++r) {
    if (rows[r] != r) std::copy_n(all.row(rows[r]), all.cols(), all.row(r));
    observed_[r] = observed_[rows[r]];
  }
  observed_.resize(rows.size());
  kept_.assign(rows.begin(), rows.end());
}

void Cells::scale(const Scaler& scaler) {
  const float largest = rules::largest_value(static_cast<int>(names_.size()));
  for_each_block(rows(), names_.size(), threads_, [&](std::int64_t first, std::int64_t count) {
    for (std::int64_t r = first; r < first + count; ++r) {
      scaler.apply(view().slice(r, 1));
      if (const std::int64_t c = survey(r, largest); c >= 0) {
        fail(
            "{}: the value at row {}, column '{}', is too large for a distance under scaling "
            "\"{}\"",
            operation_, first_row_ + (kept_.empty() ? r : kept_[r]), names_[c],
            name_of(scaler.kind));
      }
    }
  });
}

void check_shape(const char* operation, const char* name, InputView values,
                 std::span<const std::string> names) {
  plain_rows(operation, name, values, Missing::mask);
  if (values.memory() != Memory::host) {
    fail("{}: {} is on a device, but a table model scales its rows on the host", operation, name);
  }
  if (values.cols() != std::ssize(names)) {
    fail("{}: {} has {} columns, but the model names {}", operation, name, values.cols(),
         names.size());
  }
}

}  // namespace cpn::detail
