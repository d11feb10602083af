// The x and y of a call that stores or learns, and the weights that each of them feeds.
#pragma once

#include <optional>

#include "cpn/ranks.hpp"
#include "network/backend.hpp"
#include "network/model.hpp"

namespace cpn::detail {

/// The tables that a model can have.
enum class Weights : std::uint8_t { instar, outstar, reverse_instar, reverse_outstar };

/// The tables that this model has, each of its own.
std::vector<Weights> weights_of(const Model& model);
const Table& table_of(const Model& model, Weights which);

/// Calls `visit` on the `Layer` or `Table` of each of `weights_of(model)` in turn.
template <class Visit>
void for_each_table(Model& model, Visit visit) {
  visit(model.instar);
  if (model.own_outstar) visit(*model.own_outstar);
  if (!model.reverse) return;
  visit(model.reverse->instar);
  visit(model.reverse->outstar);
}

/// Gives an empty model its units, from a table for each of `weights_of(model)`.
void fill_model(Model& model, std::vector<Table> tables);

/// Removes a unit, or brings a removed one back with no threshold.
void set_live(Model& model, std::int64_t unit, bool live);

/// x and y with their shapes checked, and labels turned into one output for each class.
class Pairs {
 public:
  /// @param known the classes that keep their places; new ones follow, ascending
  /// @param ranks those that have the other rows, and so perhaps other classes
  Pairs(const char* operation, InputView x, const Targets& y, Missing missing,
        std::span<const std::int64_t> known = {}, Ranks& ranks = Ranks::alone());
  Pairs(const Pairs&) = delete;
  Pairs& operator=(const Pairs&) = delete;

  std::int64_t count() const { return x_.count(); }
  const Rows& x() const { return x_; }
  /// x again, if no y was given.
  const Rows& y() const { return y_; }
  const std::vector<std::int64_t>& classes() const { return classes_; }
  /// For labels, each row's index in `classes()`, or -1 for a masked label.
  const std::vector<std::int32_t>& class_of_row() const { return class_of_row_; }

  /// Moves the values to where `backend` computes, if they fit, for many passes over them.
  void hold(Backend& backend);

  /// The rows from which one table of a model learns.
  Rows rows_for(Weights which, Activation activation) const;
  /// The rows that compete in a model's training.
  Rows competing(const Model& model) const;

  /// A model with no units yet, for pairs like these.
  Model empty_model(const StoreOptions& options) const;
  /// @throws InvalidArgument unless these pairs are like the model's, but for new classes
  void require_fit(const Model& model) const;
  /// Refuses the first bad value. With `rescale`, a full model takes its scales from the rows.
  void check_values(Backend& backend, Model& model, bool rescale) const;

 private:
  InputView encode(std::span<const std::int64_t> known, Ranks& ranks);

  Rows x_;
  Rows y_;
  bool autoassociative_;
  std::vector<std::int64_t> classes_;
  std::vector<std::int32_t> class_of_row_;
  std::vector<Float16> one_hot_;
  std::array<std::shared_ptr<void>, 2> held_;
};

}  // namespace cpn::detail
