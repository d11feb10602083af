// A column's cells as classes. Labels are exact text, but 2, 2.0 and 2,0 are one.
#pragma once

#include "cpn/data_table.hpp"

namespace cpn::detail {

/// Whether numbers name classes rather than measure something. NaN is a missing cell.
bool looks_like_codes(std::span<const float> values);

/// The distinct labels, as first spelt: by value if all are numbers, and otherwise by their bytes.
std::vector<std::string> classes_of(const TextColumn& cells);

/// [rows, 1] indices into `classes`, to which other labels are appended; NaN for a missing cell.
Matrix<float> encode(const TextColumn& cells, std::vector<std::string>& classes);

}  // namespace cpn::detail
