#include "network/learn/fingerprint.hpp"

#include <xxhash.h>

#include "network/fail.hpp"
#include "network/learn/neighbours.hpp"

namespace cpn::detail {
namespace {

std::string describe(const Schedule& schedule) {
  return fmt::format("{}:{}:{}", name_of(schedule.decay), schedule.start, schedule.end);
}

}  // namespace

std::string fingerprint(const TrainOptions& o) {
  return fmt::format(
      "units={} activation={} rule={} epochs={} init={} seed={} missing={} full={} balance={} "
      "alpha={} beta={} alpha_y={} beta_x={} together={} conscience={} shuffle={} batch_size={} "
      "restart_dead={} tolerance={} map={}x{} topology={} toroidal={} neighbourhood={} radius={}",
      o.units, name_of(o.activation), name_of(o.rule), o.epochs, name_of(o.init), o.seed,
      name_of(o.missing), o.full, o.balance, describe(o.alpha), describe(o.beta),
      describe(o.alpha_y.value_or(o.alpha)), describe(o.beta_x.value_or(o.beta)), o.together,
      o.conscience, o.shuffle, o.batch_size, o.restart_dead, o.tolerance, o.map.width, o.map.height,
      name_of(o.map.topology), o.map.toroidal, name_of(o.neighbourhood), describe(radius_of(o)));
}

std::string fingerprint(Backend& backend, InputView values, Ranks& ranks) {
  if (!values.given()) return "none";
  const Rows rows = plain_rows("train", "a given start", values, Missing::mask);
  const Portion own = ranks.locate(rows.count());
  const std::int64_t at_once = std::max((1 << 18) / rows.dim(), 1);
  Storage<float> buffer;
  // Each row is hashed with its number, and the halves of those hashes are summed.
  std::array<std::int64_t, 2> halves = {};
  for (std::int64_t first = 0; first < rows.count(); first += at_once) {
    const std::int64_t count = std::min(at_once, rows.count() - first);
    buffer.resize(count * rows.dim());
    backend.read(rows.slice(first, count), {}, {buffer.data(), count, rows.dim()});
    for (float& value : buffer) value = rules::is_nan(value) ? rules::not_a_number() : value;
    for (std::int64_t r = 0; r < count; ++r) {
      const XXH64_hash_t hash = XXH3_64bits_withSeed(
          &buffer[r * rows.dim()], rows.dim() * sizeof(float), own.first + first + r);
      halves[0] += static_cast<std::int32_t>(hash);
      halves[1] += static_cast<std::int32_t>(hash >> 32);
    }
  }
  ranks.sum(halves);
  return fmt::format("{}x{}:{:016x}", own.total, rows.dim(), XXH3_64bits(&halves, sizeof(halves)));
}

}  // namespace cpn::detail
