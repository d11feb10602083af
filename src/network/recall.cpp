// Recall: checks a call, and hands it to the backend.
#include "network/recall.hpp"

#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/pace.hpp"
#include "rules/shares.hpp"

namespace cpn::detail {
namespace {

/// A full network's instars for x and for y, scaled and side by side. It follows the forward layer,
/// which every change to a unit touches.
struct JointLayer : Mirror {
  Layer layer;
};

const Layer& joint_layer(const Model& model, const ReverseHalf& reverse) {
  const Layer& forward = model.instar;
  const auto update = [&](JointLayer& joint, const Changes& changes) {
    std::vector<float> row(forward.dim() + reverse.instar.dim());
    const auto join = [&](std::int64_t unit) {
      auto next = row.begin();
      for (int i = 0; i < forward.dim(); ++i) *next++ = forward.row(unit)[i] * reverse.x_scale;
      for (int i = 0; next != row.end(); ++i) {
        *next++ = reverse.instar.row(unit)[i] * reverse.y_scale;
      }
      joint.layer.set(unit, row.data());
      joint.layer.set_ceiling(unit, reverse.instar.ceilings()[unit]);
    };
    if (changes.everything) {
      const auto dim = static_cast<int>(row.size());
      joint.layer = Layer(joint_activation(forward.activation()), Table(0, dim));
      joint.layer.reserve(forward.units());
      for (std::int64_t unit = 0; unit < forward.units(); ++unit) join(unit);
    }
    for (const std::int32_t unit : changes.units) join(unit);
  };
  return forward.mirror<JointLayer>(0, update).layer;
}

Rows rows_for(const char* operation, const char* name, InputView values, const Layer& layer,
              Missing missing) {
  if (values.cols() != layer.dim()) {
    fail("{}: {} has {} columns but the network takes {}; pass one sample per row{}", operation,
         name, values.cols(), layer.dim(),
         values.cols() == layer.dim() + 1 ? ", without its label" : "");
  }
  return competing_rows(plain_rows(operation, name, values, missing), layer.activation());
}

const ReverseHalf& reverse_half(const char* operation, const Model& model) {
  if (!model.reverse) {
    fail("{}: only a full network takes y or gives x; store or train it with the option full",
         operation);
  }
  return *model.reverse;
}

template <class T>
void check_result(const Query& query, const char* name, MatrixView<T> view, std::int64_t cols) {
  if (!view.given()) return;
  if (view.rows() != query.rows.count() || view.cols() != cols) {
    fail("{}: the result {} is {} x {}, but must be {} x {}", query.rows.operation, name,
         view.rows(), view.cols(), query.rows.count(), cols);
  }
  if (view.data() == nullptr && view.rows() > 0) {
    fail("{}: the pointer of the result {} is null", query.rows.operation, name);
  }
}

/// A query with everything but its results.
Query plan(const char* operation, const Backend& backend, const Model& model, std::int64_t units,
           const Cue& cue, const RecallOptions& options) {
  Query query = query_for(operation, model, cue, options.missing);
  if (options.k < 1 || options.k > units) {
    fail("{}: k is {}, but must be from 1 to the network's {} units", operation, options.k, units);
  }
  query.rows.first_row = cue.first_row;
  query.k = static_cast<int>(options.k);

  const Activation activation = model.instar.activation();
  const Blend usual = activation == Activation::dot ? Blend::proportional : Blend::inverse_distance;
  query.blend = options.blend == Blend::automatic ? usual : options.blend;
  if (query.blend == Blend::proportional && activation == Activation::euclidean) {
    fail(
        "{}: the proportional blend needs cosine or dot scores; under euclidean use "
        "inverse_distance or barycentric",
        operation);
  }
  const std::int64_t doubles = rules::share_scratch(query.blend, query.k);
  if (doubles > backend.options().memory_budget / 4 / std::int64_t{sizeof(double)}) {
    fail("{}: the barycentric blend of k = {} winners needs more than the memory_budget allows",
         operation, query.k);
  }
  return query;
}

void attach(Query& query, const Model& model, const Results& results) {
  check_result(query, "units", results.units, query.k);
  check_result(query, "scores", results.scores, query.k);
  check_result(query, "y", results.y, model.outstar().dim());
  check_result(query, "x", results.x, model.instar.dim());
  query.units = results.units;
  query.scores = results.scores;
  if (results.y.given()) query.outputs[0] = {&model.outstar(), results.y, !model.classes.empty()};
  if (results.x.given()) {
    query.outputs[1] = {&reverse_half(query.rows.operation, model).outstar, results.x};
  }
}

/// Checks a call, lets `results_for(query)` say where it writes, and runs it.
template <class ResultsFor>
void recall(const char* operation, Context& context, const Model& model, const Cue& cue,
            const RecallOptions& options, ResultsFor results_for) {
  const StandardFloatMode mode;
  Query query = plan(operation, context.backend(), model, model.instar.units(), cue, options);
  attach(query, model, results_for(query));
  if (query.rows.count() > 0)
    run_paced(context.backend(), query, {"recall", 0, query.rows.count()});
}

}  // namespace

Query query_for(const char* operation, const Model& model, const Cue& cue, Missing missing) {
  const Layer& forward = model.instar;
  if (forward.units() == 0) fail("{}: the network is empty; add pairs to it first", operation);
  if (!cue.y.given()) return {&forward, rows_for(operation, "x", cue.x, forward, missing)};

  const ReverseHalf& reverse = reverse_half(operation, model);
  const Rows y = rows_for(operation, "y", cue.y, reverse.instar, missing);
  if (!cue.x.given()) return {&reverse.instar, y};

  const Rows x = rows_for(operation, "x", cue.x, forward, missing);
  require_paired(x, y);
  return {&joint_layer(model, reverse), joint_rows(x, reverse.x_scale, y, reverse.y_scale)};
}

Query query_for_shard(const Backend& backend, const Model& model, std::int64_t units,
                      const Cue& cue, const Results& results, const RecallOptions& options) {
  Query query = plan("recall", backend, model, units, cue, options);
  attach(query, model, results);
  return query;
}

}  // namespace cpn::detail

namespace cpn {

using namespace detail;

void Network::recall_into(Context& context, const Cue& cue, const Results& results,
                          const RecallOptions& options) const {
  detail::recall("recall", context, *model_, cue, options, [&](const Query&) { return results; });
}

Winners Network::winners(Context& context, InputView x, const RecallOptions& options) const {
  Winners found;
  detail::recall("winners", context, *model_, {.x = x}, options, [&](const Query& query) {
    found = {Matrix<std::int32_t>(x.rows(), query.k), Matrix<float>(x.rows(), query.k)};
    return Results{.units = found.units, .scores = found.scores};
  });
  return found;
}

Matrix<float> Network::recall(Context& context, InputView x, const RecallOptions& options) const {
  Matrix<float> y;
  detail::recall("recall", context, *model_, {.x = x}, options, [&](const Query&) {
    return Results{.y = y = Matrix<float>(x.rows(), outputs())};
  });
  return y;
}

Matrix<float> Network::recall_reverse(Context& context, InputView y,
                                      const RecallOptions& options) const {
  Matrix<float> x;
  detail::recall("recall_reverse", context, *model_, {.y = y}, options,
                 [&](const Query&) { return Results{.x = x = Matrix<float>(y.rows(), inputs())}; });
  return x;
}

std::vector<std::int32_t> Network::classify(Context& context, InputView x,
                                            const RecallOptions& options) const {
  const StandardFloatMode mode;
  if (classes().empty()) fail("classify: the network has no classes; give it y as labels");
  Backend& backend = context.backend();
  const Query query = plan("classify", backend, *model_, units(), {.x = x}, options);
  std::vector<std::int32_t> best(x.rows());
  if (best.empty()) return best;

  constexpr std::int64_t kScoresAtOnce = 1 << 22;
  const std::int64_t longest = std::max<std::int64_t>(kScoresAtOnce / outputs(), 1);
  Storage<float> buffer(std::min(longest, x.rows()) * outputs());
  const auto choose = [&](std::int64_t first, std::int64_t count) {
    const MatrixView<float> scores(buffer.data(), count, outputs());
    Query some = query.slice(first, count);
    attach(some, *model_, {.y = scores});
    backend.recall(some);
    for (std::int64_t r = 0; r < count; ++r) {
      const float* row = scores.row(r);
      best[first + r] = rules::is_nan(*row) ? -1 : std::max_element(row, row + scores.cols()) - row;
    }
  };
  in_stretches(backend, *query.layer, x.rows(), longest, {"recall", 0, x.rows()}, true, choose);
  return best;
}

}  // namespace cpn
