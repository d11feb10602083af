#include "ranks/backend.hpp"

#include <cstring>

#include "network/fail.hpp"

namespace cpn::detail {
namespace {

class RankBackend final : public Backend {
 public:
  RankBackend(Backend& own, Ranks& ranks) : Backend(own.options()), own_(own), ranks_(ranks) {
    // A callback may keep state, so the caller's own is called rather than a copy.
    if (own.options().progress) set_progress(std::cref(own.options().progress));
  }

  Ranks& ranks() { return ranks_; }

  PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                            std::int64_t units) override {
    PartialSums sums = own_.sum_by_winner(rows, winners, units);
    std::array<std::int64_t, 2> reach = {-sums.digits().first, sums.digits().last};
    ranks_.max(reach);
    sums.widen({static_cast<int>(-reach[0]), static_cast<int>(reach[1])});
    for (const std::span<std::int64_t> array : sums.arrays()) ranks_.sum(array);
    return sums;
  }

  void read(const Rows& rows, std::span<const std::int64_t> picks, MatrixView<float> out) override {
    if (!picks.empty()) return read_from_all(rows, picks, out);
    if (rows.count() > 0) own_.read(rows, {}, out);
  }

  void recall(const Query& query) override {
    if (query.rows.count() > 0) own_.recall(query);
  }
  void distance_to_winner(const Rows& rows, const std::int32_t* winners, const Table& table,
                          float* distances) override {
    if (rows.count() > 0) own_.distance_to_winner(rows, winners, table, distances);
  }
  void fetch(const void* from, void* to, std::int64_t bytes) override {
    if (bytes > 0) own_.fetch(from, to, bytes);
  }

  void learn_instars(const Walk& /*walk*/, Layer& /*layer*/) override { refuse_walk(); }
  void learn_outstars(const Rows& /*rows*/, std::span<const std::int64_t> /*order*/,
                      std::span<const std::int32_t> /*winners*/, std::span<const float> /*rates*/,
                      MatrixView<float> /*outstar*/) override {
    refuse_walk();
  }

  std::string device() const override { return own_.device(); }
  std::string description() const override { return own_.description(); }
  Statistics statistics() override { return own_.statistics(); }
  void synchronize() override { own_.synchronize(); }
  Memory memory() const override { return own_.memory(); }
  std::shared_ptr<void> allocate(std::int64_t bytes) override { return own_.allocate(bytes); }
  InputView hold(InputView values, std::shared_ptr<void>& owner) override {
    return own_.hold(values, owner);
  }
  InputView keep(InputView values, std::shared_ptr<void>& owner) override {
    return own_.keep(values, owner);
  }
  std::int64_t room() const override { return own_.room(); }
  std::int64_t missing_bytes(const Query& query) const override {
    return own_.missing_bytes(query);
  }
  std::int64_t shortest_stretch(const Layer& layer) const override {
    return own_.shortest_stretch(layer);
  }
  void blend(const Query& query, std::span<const rules::Key> winners) override {
    own_.blend(query, winners);
  }

 private:
  [[noreturn]] static void refuse_walk() { fail("train: ranks cannot share the online rule"); }

  /// Each rank reads the picks that it has, and leaves the others' bits 0, so that a sum joins
  /// them.
  void read_from_all(const Rows& rows, std::span<const std::int64_t> picks, MatrixView<float> out) {
    const Portion mine = {rows.first_row, rows.count()};
    std::vector<std::int64_t> own_picks;
    for (const std::int64_t pick : picks) {
      if (mine.holds(pick)) own_picks.push_back(pick - mine.first);
    }
    Table values(std::ssize(own_picks), rows.dim());
    if (!own_picks.empty()) own_.read(rows, own_picks, values.overwrite());

    const std::size_t row_bytes = rows.dim() * sizeof(float);
    const std::size_t row_words = (rows.dim() + 1) / 2;
    std::vector<std::int64_t> words(picks.size() * row_words);
    for (std::size_t p = 0, next = 0; p < picks.size(); ++p) {
      if (mine.holds(picks[p])) std::memcpy(&words[p * row_words], values.row(next++), row_bytes);
    }
    ranks_.sum(words);
    for (std::size_t p = 0; p < picks.size(); ++p) {
      std::memcpy(out.row(p), &words[p * row_words], row_bytes);
    }
  }

  Backend& own_;
  Ranks& ranks_;
};

}  // namespace

std::unique_ptr<Backend> make_rank_backend(Backend& own, Ranks& ranks) {
  return std::make_unique<RankBackend>(own, ranks);
}

Ranks& ranks_of(Backend& backend) {
  auto* const shared = dynamic_cast<RankBackend*>(&backend);
  return shared != nullptr ? shared->ranks() : Ranks::alone();
}

}  // namespace cpn::detail
