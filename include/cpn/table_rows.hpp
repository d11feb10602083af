// A CSV file as the samples of a table model: which column is what, and which are classes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cpn/data_table.hpp"
#include "cpn/table_model.hpp"

namespace cpn {

enum class TargetType : std::uint8_t {
  /// Classes if the only target is text, or whole numbers that look like codes; see docs/tables.md.
  automatic,
  classes,
  numbers,
};

/// Columns by name. Every other column of numbers is an input.
struct ColumnRoles {
  std::vector<std::string> targets = {};
  TargetType target_type = TargetType::automatic;
  /// Those that name the rows. Without any, it is a first column of text, or one whose name
  /// ends in the word "id".
  std::vector<std::string> ids = {};
  std::vector<std::string> drop = {};
};

/// One row for each row of data in a file, in the file's order.
///
/// The functions that read throw as `DataTable::read` does, and set the `columns` and `others` of
/// its options themselves.
class CPN_API TableRows {
 public:
  /// A column that tells which row is which.
  struct Id {
    std::string name;
    TextColumn cells;
  };

  /// @throws InvalidArgument if the roles conflict, or leave no input
  static TableRows to_learn(const std::filesystem::path& path, const ColumnRoles& roles = {},
                            DataTableOptions options = {});

  /// The inputs of `schema`, by name and in its order. Its marks of missing cells hold here too.
  /// @param ids the columns to take in place of the schema's
  static TableRows to_predict(const std::filesystem::path& path, const Schema& schema,
                              const std::vector<std::string>& ids = {},
                              DataTableOptions options = {});

  /// As `to_predict`, with the targets. Labels that `schema` lacks follow its own in the classes.
  static TableRows to_evaluate(const std::filesystem::path& path, const Schema& schema,
                               DataTableOptions options = {});

  /// Valid while these rows are.
  Samples samples() const;
  std::int64_t rows() const { return x_.rows(); }
  const Schema& schema() const { return schema_; }
  MatrixView<const float> x() const { return x_; }
  /// [rows, targets] as in `Samples`.
  const Matrix<float>& y() const { return y_; }
  /// The row names, if the file has any, and the id columns.
  const std::vector<Id>& ids() const { return ids_; }
  /// What was decided or left out, each a statement in lower case without a full stop.
  const std::vector<std::string>& notices() const { return notices_; }

  /// @throws InvalidArgument with the line and column of the first missing input or target
  void refuse_missing() const;

 private:
  TableRows(const std::filesystem::path& path, const DataTableOptions& options);

  /// The columns of `schema`. `options` already requests its ids and targets.
  static TableRows read_for(const std::filesystem::path& path, Schema schema,
                            DataTableOptions options);
  const DataColumn& column(const std::string& name) const;
  std::vector<std::int64_t> places(const std::vector<std::string>& names) const;
  void require_targets() const;
  void choose_targets(TargetType type);
  void choose_inputs();
  void take_columns(bool classes);
  void count_gaps(bool learning);
  void note_outliers(MatrixView<const float> values, const std::vector<std::string>& names);

  std::string name_;
  DataTable table_;
  Schema schema_;
  MatrixView<const float> x_;  ///< into `table_`
  Matrix<float> y_;
  std::vector<Id> ids_;
  std::vector<std::string> notices_;
};

}  // namespace cpn
