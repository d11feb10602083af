// The online rule. The host tabulates the order and the rates, and the backend takes the steps.
#include "network/learn/neighbours.hpp"
#include "network/learn/training.hpp"
#include "rules/step.hpp"

namespace cpn::detail {
namespace {

constexpr std::int64_t kLongestWalk = 1 << 17;
/// A map's radius takes at least this many values, however few the epochs.
constexpr std::int64_t kFewestRadii = 64;

/// The rates of `count` steps from `first` on, of the `total` that a schedule spans.
std::vector<float> tabulate(const Schedule& schedule, std::int64_t first, std::int64_t count,
                            std::int64_t total) {
  if (schedule.decay == Decay::inverse_wins) return std::vector(count, rules::kInverseWins);
  std::vector rates(count, static_cast<float>(schedule.start));
  if (schedule.decay == Decay::constant || total == 1) return rates;
  for (std::int64_t t = 0; t < count; ++t) {
    const double done = static_cast<double>(first + t) / static_cast<double>(total - 1);
    rates[t] = static_cast<float>(schedule.at(done));
  }
  return rates;
}

/// A row with no output at all, such as an unlabelled one, is no lesson: its winner becomes -1.
void skip_unobserved(Backend& backend, const Rows& rows, std::span<const std::int64_t> order,
                     std::span<std::int32_t> winners) {
  const std::int64_t at_once = std::max((1 << 18) / rows.dim(), 1);
  Storage<float> buffer(at_once * rows.dim());
  for (std::int64_t first = 0; first < std::ssize(order); first += at_once) {
    const MatrixView values(buffer.data(), std::min(at_once, std::ssize(order) - first),
                            rows.dim());
    backend.read(rows, order.subspan(first, values.rows()), values);
    for (std::int64_t r = 0; r < values.rows(); ++r) {
      if (std::all_of(values.row(r), values.row(r + 1), rules::kIsNan)) winners[first + r] = -1;
    }
  }
}

/// One epoch, and what it learns of each row.
class OnlineEpoch {
 public:
  explicit OnlineEpoch(Training& training)
      : training_(training),
        options_(training.options),
        order_(training.order()),
        moves_instars_(training.epoch < options_.epochs),
        moves_outstars_(!training.targets.empty() && (options_.together || !moves_instars_)),
        steps_before_(training.epoch % options_.epochs * rows()),
        winner_of_row_(rows()) {}

  Epoch run() {
    if (moves_instars_) {
      distances_.resize(rows());
      training_.assigned = false;
    } else {
      training_.assign();
      winner_of_row_ = training_.winners.fetch();
    }
    const std::int64_t stages =
        options_.map.given() ? std::min((kFewestRadii - 1) / options_.epochs + 1, rows()) : 1;
    for (std::int64_t stage = 0; stage < stages; ++stage) {
      const std::int64_t from = rows() * stage / stages;
      const auto before = static_cast<double>(training_.epoch % options_.epochs * stages + stage);
      const auto last = static_cast<double>(options_.epochs * stages - 1);
      const Neighbours neighbours(options_, last > 0 ? before / last : 1);
      in_stretches(training_.backend, training_.layer, rows() * (stage + 1) / stages - from,
                   kLongestWalk, training_.progress(from), true,
                   [&](std::int64_t first, std::int64_t count) {
                     walk(from + first, count, neighbours.reach());
                   });
    }
    return training_.measured() ? measure() : Epoch{};
  }

 private:
  std::int64_t rows() const { return training_.rows.count(); }

  std::vector<float> rates(const Schedule& schedule, std::int64_t first, std::int64_t count) const {
    return tabulate(schedule, steps_before_ + first, count, options_.epochs * rows());
  }

  void walk(std::int64_t first, std::int64_t count, const rules::Reach& reach) {
    const std::span<const std::int64_t> order = std::span(order_).subspan(first, count);
    std::vector<std::int32_t> winners(count);
    if (moves_instars_) {
      const std::vector<float> x_rates = rates(options_.alpha, first, count);
      const std::vector<float> y_rates =
          options_.alpha_y ? rates(*options_.alpha_y, first, count) : x_rates;
      const double share = options_.conscience / static_cast<double>(training_.layer.units());
      training_.backend.learn_instars({.rows = training_.rows,
                                       .order = order,
                                       .rates = {x_rates, y_rates},
                                       .share = share > 0 ? std::min(share, 1.0) : 1,
                                       .seen = steps_before_ + first,
                                       .wins = training_.wins,
                                       .winners = winners,
                                       .distances = std::span(distances_).subspan(first, count),
                                       .reach = reach},
                                      training_.layer);
      for (std::int64_t t = 0; t < count; ++t) winner_of_row_[order[t]] = winners[t];
    } else {
      for (std::int64_t t = 0; t < count; ++t) winners[t] = winner_of_row_[order[t]];
    }
    if (moves_outstars_) teach_outstars(first, order, winners, reach);
  }

  void teach_outstars(std::int64_t first, std::span<const std::int64_t> order,
                      const std::vector<std::int32_t>& winners, const rules::Reach& reach) {
    for (std::size_t index = 0; index < training_.targets.size(); ++index) {
      Target& target = training_.targets[index];
      std::vector<std::int32_t> pupils = winners;
      if (target.rows.masked) skip_unobserved(training_.backend, target.rows, order, pupils);
      std::vector<float> steps = rates(target.rate, first, std::ssize(order));
      if (options_.map.given()) {
        teach_neighbours(target, order, pupils, steps, reach, weight_so_far_[index]);
        continue;
      }
      for (std::size_t t = 0; t < order.size(); ++t) {
        if (pupils[t] >= 0) steps[t] = rules::rate_at(steps[t], ++target.lessons[pupils[t]]);
      }
      training_.backend.learn_outstars(target.rows, order, pupils, steps,
                                       target.outstar.overwrite());
    }
  }

  /// Makes each step one for every unit in reach. A mean never forgets, so `inverse_wins` takes the
  /// last radius throughout, and starts afresh with each epoch.
  void teach_neighbours(Target& target, std::span<const std::int64_t> order,
                        std::span<const std::int32_t> winners, std::span<const float> steps,
                        const rules::Reach& reach, std::vector<double>& weight_so_far) {
    const bool mean = target.rate.decay == Decay::inverse_wins;
    weight_so_far.resize(target.outstar.units());
    std::vector<std::int64_t> picks;
    std::vector<std::int32_t> pupils;
    std::vector<float> shares;
    for (std::size_t t = 0; t < order.size(); picks.clear(), pupils.clear(), shares.clear()) {
      for (; t < order.size() && std::ssize(picks) < kLongestWalk; ++t) {
        if (winners[t] < 0) continue;
        (mean ? narrowest_.reach() : reach)
            .around(winners[t], [&](std::int32_t unit, float weight) {
              picks.push_back(order[t]);
              pupils.push_back(unit);
              shares.push_back(mean ? static_cast<float>(weight / (weight_so_far[unit] += weight))
                                    : weight * steps[t]);
            });
      }
      training_.backend.learn_outstars(target.rows, picks, pupils, shares,
                                       target.outstar.overwrite());
    }
  }

  Epoch measure() const {
    Backend& backend = training_.backend;
    std::shared_ptr<void> owner;
    const std::int32_t* winners = hold_winners(backend, winner_of_row_, owner);
    const auto mean_distance = [&](const Rows& values, const Table& table) {
      return exact_mean(distances_to_winners(backend, values, winners, table));
    };
    Epoch report;
    report.quantisation_error = moves_instars_
                                    ? exact_mean(distances_)
                                    : mean_distance(training_.rows, training_.layer.table());
    report.output_error = training_.targets.empty() ? report.quantisation_error : NAN;
    if (moves_outstars_) {
      report.output_error = mean_distance(training_.targets[0].rows, training_.targets[0].outstar);
    }
    std::vector<char> dead(training_.layer.units(), 1);
    for (const std::int32_t winner : winner_of_row_) {
      if (winner >= 0) dead[winner] = 0;
    }
    report.dead_units = std::ranges::count(dead, 1);
    return report;
  }

  Training& training_;
  const TrainOptions& options_;
  std::vector<std::int64_t> order_;
  bool moves_instars_;
  bool moves_outstars_;
  std::int64_t steps_before_;  ///< in this phase
  std::vector<std::int32_t> winner_of_row_;
  std::vector<float> distances_;  ///< by step
  Neighbours narrowest_ = {options_, 1};
  std::array<std::vector<double>, 2> weight_so_far_;  ///< on a map, for each target and unit
};

}  // namespace

Epoch online_epoch(Training& training) { return OnlineEpoch(training).run(); }

}  // namespace cpn::detail
