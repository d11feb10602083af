// Recall when each rank has units of its own.
//
// Every rank searches its units for all the rows, and one reduction merges their lists. The weights
// of the units that won are then gathered, and blended as one process would blend them.
#include <xxhash.h>

#include "io/model_file.hpp"
#include "network/float_mode.hpp"
#include "network/learn/fingerprint.hpp"
#include "network/pace.hpp"
#include "network/pairs.hpp"
#include "network/recall.hpp"
#include "network/split/shards.hpp"
#include "ranks/same.hpp"

namespace cpn::detail {
namespace {

/// Bounds a round's keys and gathered weights.
constexpr std::int64_t kRoundBytes = std::int64_t{64} << 20;

struct OwnShard : Mirror {
  std::optional<Shard> shard;
};

/// A rank's layer as part of the whole, whose numbers it gives and whose faint rows it refuses.
const Shard& shard_of(Ranks& ranks, const Layer& layer, const Portion& units) {
  Layer::Census census = layer.census();
  ranks.sum(census);
  const auto update = [&](OwnShard& own, const Changes& /*changes*/) {
    Shard& shard = own.shard.emplace(layer, Range{0, units.count});
    shard.first = units.first;
    shard.layer.judge_faintness_by(census);
  };
  return layer.mirror<OwnShard>(0, update).shard.value();
}

/// Numbers the keys' units by their order among themselves, and returns their old numbers.
std::vector<std::int32_t> renumber(std::span<rules::Key> keys) {
  std::vector<std::int32_t> units;
  for (const rules::Key key : keys) {
    if (key != rules::kNoWinner) units.push_back(rules::unit_of(key));
  }
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  for (rules::Key& key : keys) {
    if (key == rules::kNoWinner) continue;
    const auto place = std::ranges::lower_bound(units, rules::unit_of(key)) - units.begin();
    key = rules::make_key(rules::cost_of(key), static_cast<std::int32_t>(place));
  }
  return units;
}

/// One call of `recall_into`, which may want other results on each rank.
class ShardedRecall {
 public:
  ShardedRecall(Ranks& ranks, Backend& backend, const Model& model, const Portion& units,
                const Query& query)
      : ranks_(ranks),
        backend_(backend),
        units_(units),
        query_(query),
        shard_(shard_of(ranks, *query.layer, units)) {
    std::array<std::int64_t, 3> wanted = {query.outputs[0].outstar != nullptr,
                                          query.outputs[1].outstar != nullptr,
                                          query.blends() && ranks.rank() > 0};
    ranks.max(wanted);
    if (wanted[0] != 0) outstars_[0] = &model.outstar();
    if (wanted[1] != 0) outstars_[1] = &table_of(model, Weights::reverse_outstar);
    to_ = wanted[2] != 0 ? Ranks::To::all : Ranks::To::first;
  }

  void run() {
    std::int64_t words = 2;
    for (const Table* outstar : outstars_) words += outstar ? outstar->dim() : 0;
    const bool blends = words > 2;
    if (blends) words += query_.layer->dim();
    const std::int64_t rows = query_.rows.count();
    const std::int64_t at_once = std::max<std::int64_t>(kRoundBytes / 4 / words / query_.k, 1);
    for (std::int64_t first = 0; first < rows; first += at_once) {
      const Query some = query_.slice(first, std::min(at_once, rows - first));
      std::vector<rules::Key> keys = find_winners(some, {"recall", first, rows});
      if (blends) blend(some, keys);
      if (at_once < rows) report(backend_, {"recall", first + some.rows.count(), rows});
    }
  }

 private:
  std::vector<rules::Key> find_winners(const Query& query, const Progress& before) {
    const std::int64_t rows = query.rows.count();
    const int k = query.k;
    std::vector<rules::Key> keys(rows * k, rules::kNoWinner);
    in_stretches(backend_, shard_.layer, rows, rows, before, /*advances=*/true,
                 [&](std::int64_t first, std::int64_t count) {
                   search_shard(backend_, shard_, query.rows.slice(first, count),
                                std::span(keys).subspan(first * k, count * k));
                 });
    ranks_.keep_lowest(keys, k);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (int j = 0; j < k; ++j) {
        const rules::Key key = keys[row * k + j];
        if (query.units.given()) query.units(row, j) = rules::unit_of(key);
        if (query.scores.given()) {
          query.scores(row, j) = rules::score_of(query.layer->activation(), key);
        }
      }
    }
    return keys;
  }

  void blend(Query query, std::span<rules::Key> keys) {
    std::vector<std::int32_t> winners = renumber(keys);
    if (winners.empty()) winners.push_back(0);  // A backend takes no empty layer.
    const Layer instars(query.layer->activation(), gather(query.layer->table(), winners));
    std::array<Table, 2> gathered;
    for (std::size_t o = 0; o < gathered.size(); ++o) {
      const bool is_instars = outstars_[o] == &query.layer->table();
      if (outstars_[o] != nullptr && !is_instars) gathered[o] = gather(*outstars_[o], winners);
      const Table*& outstar = query.outputs[o].outstar;
      if (outstar != nullptr) outstar = is_instars ? &instars.table() : &gathered[o];
    }
    query.layer = &instars;
    query.units = {};
    query.scores = {};
    if (query.blends()) backend_.blend(query, keys);
  }

  /// The rows of `winners`, which ascend, from each rank's `table`; none on a rank that gets none.
  Table gather(const Table& table, std::span<const std::int32_t> winners) {
    Storage<float> own;
    for (const std::int32_t unit : winners) {
      if (!units_.holds(unit)) continue;
      own.insert(own.end(), table.row(unit - units_.first), table.row(unit - units_.first + 1));
    }
    Table all(to_ == Ranks::To::all || ranks_.rank() == 0 ? std::ssize(winners) : 0, table.dim());
    const std::span room(all.overwrite().data(), all.units() * all.dim());
    ranks_.gather(std::as_bytes(std::span(own)), std::as_writable_bytes(room), to_);
    return all;
  }

  Ranks& ranks_;
  Backend& backend_;
  const Portion& units_;
  const Query& query_;
  const Shard& shard_;
  std::array<const Table*, 2> outstars_ = {};  ///< those that any rank wants
  Ranks::To to_ = Ranks::To::first;
};

/// Lets an empty model check calls, as one with units does.
void add_removed_unit(Model& model) {
  for_each_table(model, [](auto& weights) {
    std::vector<float> axis(weights.dim());
    axis[0] = 1;
    weights.set(0, axis.data());
  });
  model.wins.push_back(0);
  set_live(model, 0, false);
}

}  // namespace
}  // namespace cpn::detail

namespace cpn {

using namespace detail;

ShardedNetwork::ShardedNetwork(Ranks& ranks, Network own) : ranks_(&ranks), own_(std::move(own)) {
  ranks.together([&] {
    std::string kind = kind_of(own_);
    if (const auto& half = own_.model_->reverse) {
      kind += fmt::format(" x_scale={} y_scale={}", half->x_scale, half->y_scale);
    }
    ranks.require_same("ShardedNetwork: the kind of network", kind);
    units_ = ranks.locate(own_.units());
    if (units_.total > kMaxUnits) {
      fail("ShardedNetwork: that makes {} units, but a network has at most {}", units_.total,
           kMaxUnits);
    }
    if (units_.count == 0 && units_.total > 0) add_removed_unit(*own_.model_);
  });
}

ShardedNetwork ShardedNetwork::load(Ranks& ranks, const std::filesystem::path& path) {
  std::optional<Network> own;
  ranks.together([&] {
    const Source source = read_file(path);
    const Safetensors file = Safetensors::parse(source);
    // The header opens with a checksum of the whole file.
    const Bytes opening = source.bytes.first(std::min<std::size_t>(source.bytes.size(), 256));
    ranks.require_same("the checksum of " + source.name,
                       fmt::format("{:x}", XXH3_64bits(opening.data(), opening.size())));
    const Portion units = ranks.portion(units_in(file));
    own = Network(unpack_units(file, units.first, units.count));
  });
  return {ranks, std::move(own).value()};
}

void ShardedNetwork::recall_into(Context& context, const Cue& cue, const Results& results,
                                 const RecallOptions& options) {
  const StandardFloatMode mode;
  ranks_->together([&] {
    Backend& backend = context.backend();
    const Model& model = *own_.model_;
    const Query query = query_for_shard(backend, model, units_.total, cue, results, options);
    if (query.views_in(Memory::device) > 0) {
      fail("recall: a sharded network takes its rows and results on the host");
    }
    ranks_->require_same("recall: the options and shapes",
                         fmt::format("{} rows={} x_columns={} y_columns={}", fingerprint(options),
                                     query.rows.count(), cue.x.cols(), cue.y.cols()));
    ShardedRecall(*ranks_, backend, model, units_, query).run();
    // This comes last, so that the search is what names a bad value.
    ranks_->require_same("recall: the rows for a sharded network",
                         fingerprint(backend, cue.x) + " " + fingerprint(backend, cue.y));
  });
}

void ShardedNetwork::set_thresholds(std::span<const float> thresholds) {
  ranks_->together([&] {
    check_thresholds(own_.activation(), units_.total, thresholds);
    ranks_->require_same(
        "set_thresholds: the thresholds",
        fmt::format("{:x}", XXH3_64bits(thresholds.data(), thresholds.size_bytes())));
    own_.set_thresholds(thresholds.size() > 1 ? thresholds.subspan(units_.first, units_.count)
                                              : thresholds);
  });
}

}  // namespace cpn
