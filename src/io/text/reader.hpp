#pragma once

#include "cpn/data_table.hpp"

namespace cpn::detail {

/// As `DataTable::read`.
/// @param piece_bytes the text that a thread takes at a time, which changes no result; 0 chooses
DataTable read_table(const std::filesystem::path& path, const DataTableOptions& options,
                     std::size_t piece_bytes);

}  // namespace cpn::detail
