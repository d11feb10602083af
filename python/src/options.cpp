#include "options.hpp"

#include <fmt/core.h>

#include "gil.hpp"

namespace cpn::python {
namespace {

namespace nb = nanobind;

Map map_of(nb::handle size, const char* name) {
  if (nb::isinstance<nb::str>(size)) return Map::parse(argument<std::string_view>(size, name));
  if (!nb::isinstance<nb::sequence>(size) || nb::len(size) != 2) {
    refuse_argument(size, name, "(width, height)");
  }
  return Map::parse(fmt::format("{}x{}", argument<std::int64_t>(size[0], name),
                                argument<std::int64_t>(size[1], name)));
}

/// Reads entries into fields, which keep their defaults where an entry is None.
class Reader {
 public:
  explicit Reader(const nb::dict& given) : given_(given) {}

  template <class T>
  void operator()(const char* name, T& field) const {
    const nb::object value = given_[name];
    if (value.is_none()) return;
    if constexpr (std::is_same_v<T, std::filesystem::path>) {
      field = nb::cast<nb::bytes>(value).c_str();
    } else if constexpr (std::is_same_v<T, Map>) {
      field = map_of(value, name);
    } else if constexpr (std::is_class_v<T>) {
      field = nb::isinstance<nb::str>(value)
                  ? Schedule::parse(argument<std::string_view>(value, name))
                  : Schedule(argument<double>(value, name));
    } else {
      field = argument<T>(value, name);
    }
  }

 private:
  const nb::dict& given_;
};

}  // namespace

void refuse_argument(nb::handle value, const char* name, const char* expected) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {:.60}", name, expected, nb::repr(value).c_str()).c_str());
}

StoreOptions store_options(const nb::dict& given) {
  StoreOptions options;
  const Reader read(given);
  read("activation", options.activation);
  read("missing", options.missing);
  read("full", options.full);
  read("balance", options.balance);
  return options;
}

TrainOptions train_options(const nb::dict& given) {
  TrainOptions options;
  const Reader read(given);
  read("units", options.units);
  read("activation", options.activation);
  read("rule", options.rule);
  read("epochs", options.epochs);
  read("init", options.init);
  read("seed", options.seed);
  read("missing", options.missing);
  read("full", options.full);
  read("balance", options.balance);
  read("map", options.map);
  read("topology", options.map.topology);
  read("toroidal", options.map.toroidal);
  read("neighbourhood", options.neighbourhood);
  read("radius", options.radius);
  read("alpha", options.alpha);
  read("beta", options.beta);
  read("alpha_y", options.alpha_y);
  read("beta_x", options.beta_x);
  read("together", options.together);
  read("conscience", options.conscience);
  read("shuffle", options.shuffle);
  read("batch_size", options.batch_size);
  read("restart_dead", options.restart_dead);
  read("tolerance", options.tolerance);
  read("checkpoint", options.checkpoint);
  read("checkpoint_every", options.checkpoint_every);
  read("resume", options.resume);
  if (const nb::object callback = given["on_epoch"]; !callback.is_none()) {
    options.on_epoch = [report = nb::handle(callback)](const Epoch& epoch) {
      const WithGil locked;
      return nb::cast<bool>(
          report(epoch.number, epoch.quantisation_error, epoch.output_error, epoch.dead_units));
    };
  }
  return options;
}

nb::object describe(const Map& map) {
  if (!map.given()) return nb::none();
  nb::list positions;
  for (std::int64_t unit = 0; unit < map.units(); ++unit) {
    const auto [x, y] = map.position(unit);
    positions.append(nb::make_tuple(x, y));
  }
  return nb::make_tuple(map.width, map.height, name_of(map.topology), map.toroidal, positions);
}

}  // namespace cpn::python
