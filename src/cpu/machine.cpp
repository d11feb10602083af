#include "cpu/machine.hpp"

#include "network/fail.hpp"

namespace cpn::cpu {

Statistics Machine::statistics() const {
  Statistics all;
  for (const Workspace& own : workspaces_) {
    all.screened_rows += own.statistics.screened_rows;
    all.second_pass_rows += own.statistics.second_pass_rows;
    all.direct_rows += own.statistics.direct_rows;
    all.scratch_bytes += own.statistics.scratch_bytes;
  }
  return all;
}

Share Machine::fit(const char* operation, Share wanted, int fewest_rows, std::int64_t fixed,
                   std::int64_t per_row) {
  const auto bytes = [&] { return fixed + per_row * wanted.block_rows; };
  while (wanted.block_rows > fewest_rows && bytes() * wanted.threads > budget_) {
    wanted.block_rows = static_cast<int>(round_up(wanted.block_rows / 2, fewest_rows));
  }
  if (!affords(bytes())) {
    detail::fail(
        "{}: one row with its winners needs {} bytes of scratch, but the memory_budget is {}",
        operation, bytes(), budget_);
  }
  if (bytes() * wanted.threads > budget_) wanted.threads = static_cast<int>(budget_ / bytes());

  // What earlier calls have left must not take this one over the budget.
  const std::int64_t planned = bytes() * wanted.threads;
  if (held_at_most_ + planned > budget_) held_at_most_ = statistics().scratch_bytes;
  if (held_at_most_ + planned > budget_) {
    for (Workspace& own : workspaces_) own.release();
    held_at_most_ = 0;
  }
  held_at_most_ += planned;
  return wanted;
}

Share Machine::fit_pass(const Rows& rows, std::int64_t count, std::int64_t fixed) {
  constexpr int kValuesAtOnce = 1 << 14;
  const Share wanted = {threads_for(0.25 * count * (rows.dim() + 32), threads()),
                        std::clamp(kValuesAtOnce / rows.dim(), 16, 1024)};
  return fit(rows.operation, wanted, 1, fixed, staged_bytes(rows));
}

}  // namespace cpn::cpu
