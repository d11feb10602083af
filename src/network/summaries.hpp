// Means and spreads of rows, exact and alike on every backend.
#pragma once

#include <vector>

#include "cpn/ranks.hpp"
#include "network/backend.hpp"

namespace cpn::detail {

/// `count` values of `T` in a backend's memory.
template <class T>
class Buffer {
 public:
  Buffer(Backend& backend, std::int64_t count)
      : backend_(&backend), count_(count), memory_(backend.allocate(count * sizeof(T))) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  MatrixView<T> view(std::int64_t rows, std::int64_t cols) const {
    return {data(), rows, cols, backend_->memory()};
  }
  std::vector<T> fetch() const {
    std::vector<T> values(count_);
    backend_->fetch(data(), values.data(), count_ * sizeof(T));
    return values;
  }

 private:
  Backend* backend_;
  std::int64_t count_;
  std::shared_ptr<void> memory_;
};

/// Winners from the host, where the backend computes; valid while `owner` and `winners` are.
inline const std::int32_t* hold_winners(Backend& backend, std::span<const std::int32_t> winners,
                                        std::shared_ptr<void>& owner) {
  const MatrixView<const std::int32_t> column(winners.data(), std::ssize(winners), 1);
  return static_cast<const std::int32_t*>(backend.hold(column, owner).data());
}

/// What `Backend::mean_by_winner` finds.
struct Means {
  Table values;
  std::vector<std::int64_t> counts;  ///< the rows that each unit won
  /// [units, dim], the values behind each mean, if the rows are masked and that was asked for.
  std::vector<std::int64_t> observed = {};
};

Means means_by_winner(Backend& backend, const Rows& rows, const std::int32_t* winners,
                      std::int64_t units, bool count_observed = false);

/// `Backend::distance_to_winner`, on the host.
std::vector<float> distances_to_winners(Backend& backend, const Rows& rows,
                                        const std::int32_t* winners, const Table& table);

/// The exact mean of the squared distances on all `ranks` that are not NaN, or NaN if there are
/// none.
double exact_mean(std::span<const float> values, Ranks& ranks = Ranks::alone());

/// The mean of each column, or 0 where nothing was observed, as a table of one row.
Table column_means(Backend& backend, const Rows& rows);

/// Replaces each NaN in one of `rows`, as read, by its column's mean, and says whether there was
/// one. A part that has been normalised over what is observed has to be normalised again.
bool fill_gaps(const Rows& rows, const Table& means, float* row);

/// The factor that brings the rows' total variance to `weight`.
float scale_to_variance(Backend& backend, const Rows& rows, double weight);

/// For rows whose distances to `centres` all came to 0: refuses them if their scale may be why.
void refuse_faint_rows(Backend& backend, const Rows& rows, const Table& centres);

}  // namespace cpn::detail
