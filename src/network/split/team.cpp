// Work split  Each member has a host thread, and takes either a range of rows against the whole
//             layer, or all rows against a shard of it.
// Errors      The lowest member's is thrown. Ranges ascend and shards refuse alike, so that is the
//             error that one backend would give.
#include "network/split/team.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <mutex>

#include "cpn/error.hpp"
#include "cpu/parallel.hpp"
#include "network/split/shards.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {
namespace {

using rules::Key;

/// Bringing a value to a GPU takes at least as long as this many multiply-adds there.
constexpr double kWorkPerValue = 4096;

bool same_view(InputView a, InputView b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.rows() == b.rows() &&
         a.cols() == b.cols() && a.row_stride() == b.row_stride() &&
         a.col_stride() == b.col_stride();
}

/// Calls `work(index)` for each index below `count`, all at once.
template <class Work>
void together(int count, Work work) {
  const int callers_level = omp_get_active_level();
  cpu::parallel_for(count, count, [&](std::int64_t index, int /*worker*/) {
    // A member copies rows on threads of its own. The setting ends with this region.
    if (omp_get_active_level() > callers_level) omp_set_max_active_levels(callers_level + 2);
    work(static_cast<int>(index));
  });
}

/// Host rows of which each member keeps its range.
struct KeptRows {
  InputView whole;
  std::vector<InputView> parts;
  std::vector<std::shared_ptr<void>> owners;
};

/// One member's rows of a call.
struct Portion {
  Backend& member;
  Range range;
  Rows rows;

  /// Its rows' winners, from the call's on the host, where it computes.
  const std::int32_t* hold(const std::int32_t* winners, std::shared_ptr<void>& owner) const {
    if (winners == nullptr) return nullptr;
    return hold_winners(member, {winners + range.first, std::size_t(range.count)}, owner);
  }
};

class Team final : public Backend {
 public:
  Team(const ContextOptions& options, std::vector<std::unique_ptr<Backend>> members,
       SplitPolicy policy)
      : Backend(options),
        members_(std::move(members)),
        host_(make_cpu_backend(options)),
        policy_(policy) {}

  std::string device() const override { return options().device; }

  std::string description() const override {
    std::vector<std::string> each;
    each.reserve(members_.size());
    for (const auto& member : members_) each.push_back(member->description());
    return fmt::to_string(fmt::join(each, ", "));
  }

  Statistics statistics() override {
    Statistics all;
    for (const auto& member : members_) add_to(all, member->statistics());
    return all;
  }

  // Only the first member ever leaves work queued.
  void set_stream(void* stream) override { first().set_stream(stream); }
  void synchronize() override { first().synchronize(); }

  InputView keep(InputView values, std::shared_ptr<void>& owner) override {
    if (values.memory() == Memory::device || values.rows() == 0) return values;
    const int count = sharers(values.rows());
    const auto kept = std::make_shared<KeptRows>(
        KeptRows{values, std::vector<InputView>(count), std::vector<std::shared_ptr<void>>(count)});
    on_members(count, [&](int index) {
      const Range range = even_part(values.rows(), count, index);
      kept->parts[index] =
          members_[index]->keep(values.slice(range.first, range.count), kept->owners[index]);
    });
    std::erase_if(kept_, [](const auto& rows) { return rows.expired(); });
    kept_.push_back(kept);
    owner = kept;
    return values;
  }

  std::int64_t shortest_stretch(const Layer& layer) const override {
    std::int64_t rows = std::max(size() * policy_.least_rows, first().shortest_stretch(layer));
    // A stretch of kept rows would lie with one member.
    for (const auto& entry : kept_) {
      if (const auto kept = entry.lock()) rows = std::max(rows, kept->whole.rows());
    }
    return rows;
  }

  void read(const Rows& rows, std::span<const std::int64_t> picks, MatrixView<float> out) override {
    (on_host(rows) && out.memory() == Memory::host ? *host_ : first()).read(rows, picks, out);
  }

  void recall(const Query& query) override {
    const Query search = {query.layer, query.rows, query.k};
    const bool kept = is_kept(query.rows);
    const bool alone = query.views_in(Memory::device) > 0 ||
                       (!kept && !worth_splitting(query.rows, query.layer->units()));
    if (alone) return first().fits(search) ? first().recall(query) : recall_by_units(query);

    const bool few_rows = !kept && sharers(query.rows.count()) < size();
    const auto fits_whole = [&](const auto& member) { return member->fits(search); };
    if ((few_rows && shards_fit(search)) || !std::ranges::all_of(members_, fits_whole)) {
      return recall_by_units(query);
    }
    by_rows(query.rows, sharers(query.rows.count()), [&](const Portion& own) {
      Query some = query.slice(own.range.first, own.range.count);
      some.rows = own.rows;
      own.member.recall(some);
    });
  }

  void blend(const Query& query, std::span<const Key> winners) override {
    (query.views_in(Memory::device) == 0 ? *host_ : first()).blend(query, winners);
  }

  PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                            std::int64_t units) override {
    PartialSums all(units, rows.dim(), rows.masked);
    std::mutex adding;
    by_rows(rows, sharers_of_pass(rows, units), [&](const Portion& own) {
      std::shared_ptr<void> owner;
      const PartialSums sums = own.member.sum_by_winner(own.rows, own.hold(winners, owner), units);
      const std::lock_guard lock(adding);
      all += sums;
    });
    return all;
  }

  void mean_by_winner(const Rows& rows, const std::int32_t* winners, MatrixView<float> means,
                      MatrixView<std::int64_t> counts) override {
    if (sharers_of_pass(rows, means.rows()) > 1) {
      return Backend::mean_by_winner(rows, winners, means, counts);
    }
    by_rows(rows, 1, [&](const Portion& own) {
      std::shared_ptr<void> owner;
      own.member.mean_by_winner(own.rows, own.hold(winners, owner), means, counts);
    });
  }

  void distance_to_winner(const Rows& rows, const std::int32_t* winners, const Table& table,
                          float* distances) override {
    by_rows(rows, sharers_of_pass(rows, table.units()), [&](const Portion& own) {
      std::shared_ptr<void> owner;
      const Buffer<float> found(own.member, own.range.count);
      own.member.distance_to_winner(own.rows, own.hold(winners, owner), table, found.data());
      own.member.fetch(found.data(), distances + own.range.first, own.range.count * sizeof(float));
    });
  }

  // Each step of the online rule needs the one before it.
  void learn_instars(const Walk& walk, Layer& layer) override {
    first().learn_instars(walk, layer);
  }

  void learn_outstars(const Rows& rows, std::span<const std::int64_t> order,
                      std::span<const std::int32_t> winners, std::span<const float> rates,
                      MatrixView<float> outstar) override {
    first().learn_outstars(rows, order, winners, rates, outstar);
  }

 private:
  int size() const { return static_cast<int>(members_.size()); }
  Backend& first() const { return *members_.front(); }

  bool worth_splitting(const Rows& rows, std::int64_t units) const {
    // A few rows take as long as reading the units does.
    const auto count = static_cast<double>(std::max<std::int64_t>(rows.count(), 16));
    return count * rows.dim() * (static_cast<double>(units) + kWorkPerValue) >= policy_.least_work;
  }

  /// How many members that many rows keep busy.
  int sharers(std::int64_t rows) const {
    return static_cast<int>(std::clamp<std::int64_t>(rows / policy_.least_rows, 1, size()));
  }

  /// The same for a pass in which each member also sends or receives a row for every unit.
  int sharers_of_pass(const Rows& rows, std::int64_t units) const {
    if (is_kept(rows)) return sharers(rows.count());
    if (!on_host(rows) || !worth_splitting(rows, 0)) return 1;
    return static_cast<int>(
        std::clamp<std::int64_t>(rows.count() / (4 * units), 1, sharers(rows.count())));
  }

  std::shared_ptr<const KeptRows> find_kept(InputView values) const {
    for (const auto& entry : kept_) {
      if (auto kept = entry.lock(); kept && same_view(kept->whole, values)) return kept;
    }
    return nullptr;
  }

  bool is_kept(const Rows& rows) const { return on_host(rows) && find_kept(rows.first.values); }

  bool shards_fit(const Query& search) const {
    const std::span<const Shard> shards = even_shards(*search.layer, size());
    for (int index = 0; index < size(); ++index) {
      const Layer& layer = shards[index].layer;
      if (layer.units() > 0 && !members_[index]->fits({&layer, search.rows, search.k}))
        return false;
    }
    return true;
  }

  /// Calls `work(index)` for the first `count` members, once the caller's stream has been waited
  /// for.
  template <class Work>
  void on_members(int count, Work work) {
    if (count > 1) first().synchronize();
    together(count, work);
  }

  /// Calls `work(const Portion&)` for each of the first `count` members.
  template <class Work>
  void by_rows(const Rows& rows, int count, Work work) {
    on_members(count, [&](int index) {
      const Range range = even_part(rows.count(), count, index);
      Portion own = {*members_[index], range, rows.slice(range.first, range.count)};
      for (int p = 0; p < rows.part_count(); ++p) {
        const auto kept = find_kept(rows.part(p).values);
        if (kept && std::ssize(kept->parts) == count) own.rows.part(p).values = kept->parts[index];
      }
      work(own);
    });
  }

  /// Rows that every member can read: `rows`, or a copy of them in `copy`.
  Rows rows_for_all(const Query& query, Table& copy) {
    const Rows& rows = query.rows;
    if (on_host(rows)) return rows;
    copy = Table(rows.count(), rows.dim());
    try {
      first().read(rows, {}, copy.overwrite());
    } catch (const InvalidArgument&) {
      // Only a search also sees whether an earlier row is too faint.
      std::vector<Key> unused(rows.count(), rules::kNoWinner);
      search_shard(first(), Shard(*query.layer, {0, 1}), rows, unused);
      throw;
    }
    Rows staged = staged_rows(rows, copy.view());
    staged.first_row = rows.first_row;
    return staged;
  }

  void recall_by_units(const Query& query) {
    const std::span<const Shard> shards = even_shards(*query.layer, size());
    const std::int64_t row_bytes = std::int64_t{size()} * query.k * kListBytesPerPlace +
                                   (on_host(query.rows) ? 0 : 4 * query.rows.dim());
    const std::int64_t longest = cpu::ceil_div(options().memory_budget, row_bytes);
    for_each_block(query.rows.count(), longest, [&](Range block) {
      const Query some = query.slice(block.first, block.count);
      Table copy;
      const Rows rows = rows_for_all(some, copy);
      std::vector<std::vector<Key>> lists(size());
      on_members(size(), [&](int index) {
        lists[index].assign(block.count * query.k, rules::kNoWinner);
        search_shard(*members_[index], shards[index], rows, lists[index]);
      });
      for (int index = 1; index < size(); ++index) merge_lists(lists[0], lists[index], query.k);
      blend(some, lists[0]);
    });
  }

  std::vector<std::unique_ptr<Backend>> members_;
  std::unique_ptr<Backend> host_;  ///< for work that no GPU is needed for, on all the threads
  SplitPolicy policy_;
  std::vector<std::weak_ptr<const KeptRows>> kept_;
};

}  // namespace

std::unique_ptr<Backend> make_team(const ContextOptions& options,
                                   std::vector<std::unique_ptr<Backend>> members,
                                   SplitPolicy policy) {
  return std::make_unique<Team>(options, std::move(members), policy);
}

}  // namespace cpn::detail
