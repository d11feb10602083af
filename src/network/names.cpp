// The words for options, which every interface shares.
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <vector>

#include "cpn/ccn.hpp"
#include "cpn/context.hpp"
#include "cpn/table_rows.hpp"
#include "cpn/training.hpp"
#include "network/fail.hpp"

namespace cpn {
namespace {

using detail::fail;

/// The option's own name, then its values' in the enumeration's order.
constexpr auto names(Activation /*tag*/) {
  return std::array{"activation", "euclidean", "cosine", "dot"};
}
constexpr auto names(Blend /*tag*/) {
  return std::array{"blend", "auto", "proportional", "inverse_distance", "barycentric"};
}
constexpr auto names(Missing /*tag*/) { return std::array{"missing", "error", "mask"}; }
constexpr auto names(Search /*tag*/) { return std::array{"search", "auto", "screen", "direct"}; }
constexpr auto names(Rule /*tag*/) { return std::array{"rule", "batch", "minibatch", "online"}; }
constexpr auto names(Start /*tag*/) {
  return std::array{"init", "kmeans++", "rows", "classes", "unit_vectors"};
}
constexpr auto names(Decay /*tag*/) {
  return std::array{"schedule", "constant", "linear", "exponential", "inverse_wins"};
}
constexpr auto names(Topology /*tag*/) {
  return std::array{"topology", "hexagonal", "rectangular"};
}
constexpr auto names(Neighbourhood /*tag*/) {
  return std::array{"neighbourhood", "gaussian", "bubble"};
}
constexpr auto names(Scaling /*tag*/) {
  return std::array{"scaling", "auto", "standard", "range", "snv", "none"};
}
constexpr auto names(WinnersOn /*tag*/) { return std::array{"winners_on", "auto", "x", "xy"}; }
constexpr auto names(TargetType /*tag*/) {
  return std::array{"target_type", "auto", "classes", "numbers"};
}
constexpr auto names(ccn::Learners /*tag*/) { return std::array{"learners", "priority", "every"}; }
constexpr auto names(ccn::Match /*tag*/) { return std::array{"match", "all", "best", "first"}; }

}  // namespace

template <class Choice>
std::string_view name_of(Choice choice) {
  constexpr auto kNames = names(Choice{});
  const auto index = static_cast<std::size_t>(choice);
  if (index + 1 >= kNames.size()) fail("there is no {} with the number {}", kNames[0], index);
  return kNames[index + 1];
}

template <class Choice>
Choice parse(std::string_view name) {
  constexpr auto kNames = names(Choice{});
  for (std::size_t index = 1; index < kNames.size(); ++index) {
    if (name == kNames[index]) return static_cast<Choice>(index - 1);
  }
  fail("{} is \"{}\", but must be one of {}", kNames[0], name,
       fmt::join(kNames.begin() + 1, kNames.end(), ", "));
}

#define CPN_NAMED(Choice)                    \
  template std::string_view name_of(Choice); \
  template Choice parse<Choice>(std::string_view);
CPN_NAMED(Activation)
CPN_NAMED(Blend)
CPN_NAMED(Missing)
CPN_NAMED(Search)
CPN_NAMED(Rule)
CPN_NAMED(Start)
CPN_NAMED(Decay)
CPN_NAMED(Topology)
CPN_NAMED(Neighbourhood)
CPN_NAMED(Scaling)
CPN_NAMED(WinnersOn)
CPN_NAMED(TargetType)
CPN_NAMED(ccn::Learners)
CPN_NAMED(ccn::Match)

Schedule Schedule::parse(std::string_view text) {
  const auto refuse = [&] {
    fail(
        "the schedule \"{}\" is none of: a number, linear:START:END, exponential:START:END, "
        "inverse_wins",
        text);
  };
  const auto number = [&](std::string_view digits) {
    double value = 0;
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || stop != digits.data() + digits.size()) refuse();
    return value;
  };
  if (text == name_of(Decay::inverse_wins)) return Decay::inverse_wins;
  const std::size_t first = text.find(':');
  const std::size_t last = text.rfind(':');
  if (first == std::string_view::npos) return number(text);
  for (const Decay shape : {Decay::linear, Decay::exponential}) {
    if (first == last || text.substr(0, first) != name_of(shape)) continue;
    return {shape, number(text.substr(first + 1, last - first - 1)), number(text.substr(last + 1))};
  }
  refuse();
  return 0.0;
}

double Schedule::at(double done) const {
  if (decay == Decay::linear) return (1 - done) * start + done * end;
  if (decay == Decay::exponential) return done == 1 ? end : start * std::pow(end / start, done);
  return start;
}

float threshold_for_distance(double distance) {
  if (distance < 0) fail("a threshold's distance is {}, but cannot be negative", distance);
  return static_cast<float>(distance * distance);
}

float threshold_for_angle(double radians) {
  if (radians < 0 || radians > std::numbers::pi) {
    fail("a threshold's angle is {}, but must be from 0 to pi radians", radians);
  }
  return static_cast<float>(std::cos(radians));
}

}  // namespace cpn
