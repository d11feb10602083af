// Reading rows, and recall.
#include "kernels/fused.hpp"
#include "mirrors.hpp"
#include "operations.hpp"
#include "rules/shares.hpp"
#include "searcher.hpp"
#include "self_check.hpp"

namespace cpn::gpu {
namespace {

/// Checks where each view lies, and says what has to travel.
Batch batch_of(const Workspace& workspace, const detail::Query& query) {
  const detail::Rows& rows = query.rows;
  workspace.require_reachable(rows);
  Batch batch = {rows.operation, rows.count(), cargo_of(rows)};
  const auto add = [&](const char* name, InputView view) {
    workspace.require_reachable(rows.operation, name, view);
    batch.cargo += cargo_of(view);
  };
  add("units", query.units);
  add("scores", query.scores);
  for (const detail::Output& output : query.outputs) add("the output", output.values);
  return batch;
}

/// The copy of the layer that a query's search would rather read.
Form searched_form(const Workspace& workspace, Search search, const detail::Query& query) {
  DeviceLayer shape = {};
  shape.units = query.layer->units();
  shape.dim = query.layer->dim();
  if (!Searcher::screen_suits(search, shape, query.k, query.rows.count())) return Form::values;
  return workspace.tuning().empty() && scan_suits(query.rows) ? Form::quantised : Form::rounded;
}

}  // namespace

std::int64_t missing_bytes(const Workspace& workspace, Search search, const detail::Query& query) {
  const detail::Table& instar = query.layer->table();
  std::int64_t bytes = missing_bytes(workspace, instar, Form::values);
  // Instars that are there already stay in use, even with no room for a screen's copy of them.
  if (bytes > 0) {
    bytes += missing_bytes(workspace, instar, Form::ceilings);
    const Form form = searched_form(workspace, search, query);
    if (form != Form::values) bytes += missing_bytes(workspace, instar, form);
  }
  for (const detail::Output& output : query.outputs) {
    if (output.outstar == nullptr || output.outstar == &instar) continue;
    bytes += missing_bytes(workspace, *output.outstar, Form::values);
  }
  return bytes;
}

void read(Workspace& workspace, const detail::Rows& rows, Picks picks, MatrixView<float> out) {
  const std::int64_t count = picks.empty() ? rows.count() : std::ssize(picks);
  if (count == 0) return;
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const Route route = workspace.plan({rows.operation, count, cargo_of(rows, picks) + cargo_of(out)},
                                     [](Layout& /*layout*/, int /*rows*/) {});
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    const MatrixView<float> to = chunk.send(out);
    stage_rows(workspace.queue(),
               {chunk.bring(rows, picks), to.data(), to.row_stride(), workspace.ledger()});
  });
  workspace.finish(rows, picks);
}

void recall(Workspace& workspace, Search search, const detail::Query& query) {
  const Batch batch = batch_of(workspace, query);
  const bool waits = batch.cargo > 0;

  const detail::Layer& layer = *query.layer;
  const DeviceLayer on_device = layer_on_device(workspace, layer);
  BlendArgs blend = {.blend = query.blend, .defers = !waits, .rows = query.rows};
  for (int i = 0; i < 2; ++i) {
    const detail::Output& output = query.outputs[i];
    if (output.outstar == nullptr) continue;
    blend.outputs[i] = {values_on_device(workspace, *output.outstar), {}, output.class_scores};
  }

  Searcher searcher(workspace, {on_device, query.k, query.scores.given(), layer.faint_limit()},
                    query.rows);
  bool fuses = false;
  const Workspace::LayOut lay_out = [&](Layout& layout, std::int64_t rows) {
    if (fuses) return;
    searcher.lay_out(layout, static_cast<int>(rows));
    if (!query.blends()) return;
    blend.shares = layout.take<float>(query.k > kMaxPlaces ? rows * query.k : 0);
    blend.gram = layout.take<double>(rows * rules::share_scratch(query.blend, query.k));
  };
  const Form form = searched_form(workspace, search, query);
  const bool screens =
      form != Form::values && workspace.has_room(missing_bytes(workspace, layer.table(), form));
  if (screens && form == Form::quantised) {
    searcher.scan_with(quantised_on_device(workspace, layer, on_device));
  } else if (screens && screen_is_sound(workspace)) {
    searcher.screen_with(rounded_on_device(workspace, layer, on_device));
  }
  if (!searcher.is_direct() && !workspace.fits(batch, lay_out)) searcher.search_directly();
  blend.contest = {on_device, {}, query.k, nullptr, workspace.ledger()};
  fuses = searcher.is_direct() && fusing_suits(workspace.queue(), blend);

  Conveyor& chunk = workspace.conveyor();
  workspace.run(workspace.plan(batch, lay_out), [&] {
    const DeviceRows rows = chunk.bring(query.rows);
    blend.units = chunk.send(query.units);
    blend.scores = chunk.send(query.scores);
    for (int i = 0; i < 2; ++i) blend.outputs[i].values = chunk.send(query.outputs[i].values);
    if (fuses) {
      const ProfileRange range("fused recall");
      return recall_fused(workspace.queue(), rows, layer.faint_limit(), blend);
    }
    blend.contest = searcher.run(rows);
    const ProfileRange range("blend");
    blend_rows(workspace.queue(), blend);
  });
  waits ? workspace.finish(query.rows) : workspace.leave_queued();
}

}  // namespace cpn::gpu
