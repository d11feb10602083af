#include "network/pairs.hpp"

#include <map>

#include "network/fail.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {
namespace {

/// Beyond this many class scores in all, the labels are more likely numbers or row names.
constexpr std::int64_t kMaxClassScores = std::int64_t{1} << 31;

/// A row's label, or nothing where it is masked.
std::optional<std::int64_t> label_at(const Rows& labels, std::int64_t row) {
  const InputView& values = labels.first.values;
  const auto read = [&]<class T>(const T* cell) -> std::optional<std::int64_t> {
    if constexpr (std::is_integral_v<T>) {
      if (std::in_range<std::int64_t>(*cell)) return *cell;
      fail("{}: the label in row {} is {}, which is too large", labels.operation,
           labels.first_row + row, *cell);
    } else {
      double value = rules::to_float(*cell);
      if constexpr (std::is_same_v<T, double>) value = *cell;
      if (std::isnan(value) && labels.masked) return std::nullopt;
      if (std::abs(value) < 0x1p63 && value == std::trunc(value)) return std::int64_t(value);
      fail("{}: the label in row {} is {}, but labels must be whole numbers", labels.operation,
           labels.first_row + row, value);
    }
  };
  return rules::with_element_type(values.dtype(), values.row(row), read);
}

}  // namespace

std::vector<Weights> weights_of(const Model& model) {
  std::vector<Weights> all = {Weights::instar};
  if (model.own_outstar) all.push_back(Weights::outstar);
  if (model.reverse) all.insert(all.end(), {Weights::reverse_instar, Weights::reverse_outstar});
  return all;
}

const Table& table_of(const Model& model, Weights which) {
  if (which == Weights::instar) return model.instar.table();
  if (which == Weights::outstar) return model.outstar();
  const ReverseHalf& reverse = model.reverse.value();
  return which == Weights::reverse_instar ? reverse.instar.table() : reverse.outstar;
}

void fill_model(Model& model, std::vector<Table> tables) {
  auto table = tables.begin();
  for_each_table(model, [&]<class T>(T& weights) {
    if constexpr (std::is_same_v<T, Layer>) {
      weights = Layer(weights.activation(), std::move(*table++));
    } else {
      weights = std::move(*table++);
    }
  });
}

void set_live(Model& model, std::int64_t unit, bool live) {
  if (model.instar.removed(unit) != live) return;
  const float ceiling = live ? rules::infinity() : -rules::infinity();
  model.instar.set_ceiling(unit, ceiling);
  if (model.reverse) model.reverse->instar.set_ceiling(unit, ceiling);
}

Pairs::Pairs(const char* operation, InputView x, const Targets& y, Missing missing,
             std::span<const std::int64_t> known, Ranks& ranks)
    : x_(plain_rows(operation, "x", x, missing)),
      y_(x_),
      autoassociative_(!y.values.given() && !y.labels) {
  const Portion own = ranks.locate(count());
  if (own.total > kMaxUnits) {
    fail("{}: x has {} rows, but one call takes at most {}", operation, own.total, kMaxUnits);
  }
  x_.first_row = y_.first_row = own.first;
  if (autoassociative_) return;
  y_.first = plain_rows(operation, "y", y.values, missing).first;
  require_paired(x_, y_);
  if (y.labels) y_.first = plain_rows(operation, "y", encode(known, ranks), missing).first;
}

InputView Pairs::encode(std::span<const std::int64_t> known, Ranks& ranks) {
  const char* operation = y_.operation;
  if (y_.dim() != 1) fail("{}: labels take one column, but y has {}", operation, y_.dim());
  if (y_.first.values.memory() != Memory::host) fail("{}: labels must be on the host", operation);

  classes_.assign(known.begin(), known.end());
  std::map<std::int64_t, std::int32_t> index_of;
  for (std::int32_t c = 0; c < std::ssize(known); ++c) index_of[known[c]] = c;
  for (std::int64_t row = 0; row < count(); ++row) {
    if (const auto label = label_at(y_, row)) index_of.try_emplace(*label, -1);
  }
  if (ranks.size() > 1) {
    std::vector<std::int64_t> seen;
    seen.reserve(index_of.size());
    for (const auto& [label, index] : index_of) seen.push_back(label);
    for (const std::int64_t label : ranks.gather(seen)) index_of.try_emplace(label, -1);
  }
  for (auto& [label, index] : index_of) {
    if (index >= 0) continue;
    index = static_cast<std::int32_t>(classes_.size());
    classes_.push_back(label);
  }
  const std::int64_t width = std::ssize(classes_);
  if (width == 0) {
    fail("{}: y holds no label, but a network of classes needs one to start from", operation);
  }
  if (width * count() > kMaxClassScores) {
    fail("{}: {} classes in {} rows are too many, since each class is an output; pass y as numbers",
         operation, width, count());
  }

  // Binary16 is the smallest type that also has a NaN, for masked labels.
  constexpr Float16 kOne = {0x3C00};
  constexpr Float16 kNaN = {0x7E00};
  one_hot_.resize(count() * width);
  class_of_row_.resize(count());
  for (std::int64_t row = 0; row < count(); ++row) {
    const auto label = label_at(y_, row);
    class_of_row_[row] = label ? index_of[*label] : -1;
    if (label) {
      one_hot_[row * width + class_of_row_[row]] = kOne;
    } else {
      std::fill_n(&one_hot_[row * width], width, kNaN);
    }
  }
  return MatrixView<const Float16>(one_hot_.data(), count(), width);
}

void Pairs::hold(Backend& backend) {
  x_.first.values = backend.keep(x_.first.values, held_[0]);
  y_.first.values = autoassociative_ ? x_.first.values : backend.keep(y_.first.values, held_[1]);
}

Rows Pairs::rows_for(Weights which, Activation activation) const {
  switch (which) {
    case Weights::instar: return competing_rows(x_, activation);
    case Weights::reverse_instar: return competing_rows(y_, activation);
    case Weights::outstar: return y_;
    default: return x_;
  }
}

Rows Pairs::competing(const Model& model) const {
  const Activation activation = model.instar.activation();
  const Rows x = rows_for(Weights::instar, activation);
  if (!model.reverse) return x;
  return joint_rows(x, model.reverse->x_scale, rows_for(Weights::reverse_instar, activation),
                    model.reverse->y_scale);
}

Model Pairs::empty_model(const StoreOptions& options) const {
  if (!(options.balance > 0 && options.balance < 1)) {
    fail("{}: balance is {}, but must be above 0 and below 1", x_.operation, options.balance);
  }
  if (options.full && autoassociative_) fail("{}: a full network needs y", x_.operation);
  Model model = {.instar = Layer(options.activation, Table(0, x_.dim())),
                 .autoassociative = autoassociative_,
                 .classes = classes_};
  if (!autoassociative_ || options.activation == Activation::cosine) {
    model.own_outstar = Table(0, y_.dim());
  }
  if (options.full) {
    model.reverse = {Layer(options.activation, Table(0, y_.dim())), Table(0, x_.dim()),
                     options.balance};
  }
  return model;
}

void Pairs::require_fit(const Model& model) const {
  const auto kind = [](bool none, bool labels) {
    return none ? "no y" : labels ? "y as labels" : "y as numbers";
  };
  const std::string_view given = kind(autoassociative_, !classes_.empty());
  const std::string_view taken = kind(model.autoassociative, !model.classes.empty());
  if (given != taken) fail("{}: got {}, but the network takes {}", x_.operation, given, taken);
  if (x_.dim() != model.instar.dim()) {
    fail("{}: x has {} columns but the network takes {}", x_.operation, x_.dim(),
         model.instar.dim());
  }
  if (classes_.empty() && y_.dim() != model.outstar().dim()) {
    fail("{}: y has {} columns but the network gives {}", x_.operation, y_.dim(),
         model.outstar().dim());
  }
}

void Pairs::check_values(Backend& backend, Model& model, bool rescale) const {
  const Activation activation = model.instar.activation();
  const Rows x = rows_for(Weights::instar, activation);
  const Rows y = rows_for(model.reverse ? Weights::reverse_instar : Weights::outstar, activation);
  backend.read(x, {}, {});
  if (!autoassociative_) backend.read(y, {}, {});
  if (!model.reverse) return;
  if (rescale && activation == Activation::euclidean) {
    model.reverse->x_scale = scale_to_variance(backend, x, 1.0 - model.reverse->balance);
    model.reverse->y_scale = scale_to_variance(backend, y, model.reverse->balance);
  }
  backend.read(competing(model), {}, {});
}

}  // namespace cpn::detail
