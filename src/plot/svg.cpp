#include "plot/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace cpn::plot {
namespace {

constexpr double kPanelWidth = 380;
constexpr double kMargin = 24;
constexpr double kLine = 18;
constexpr std::size_t kPanelsAcross = 3;
constexpr std::size_t kLongestText = 44;
constexpr std::size_t kLongestLegend = 40;

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }
std::size_t length(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// UTF-8 as XML text, cut short after `longest` characters.
std::string escaped(std::string_view text, std::size_t longest = std::string::npos) {
  std::string out;
  for (std::size_t at = 0, count = 0; at < text.size(); ++at) {
    if (starts_character(text[at]) && count++ == longest) return out + "…";
    const std::string_view three = text.substr(at, 3);
    if (three == "\uFFFE" || three == "\uFFFF") {  // XML has no way to say these, or controls.
      out += "\uFFFD";
      at += 2;
    } else if (static_cast<unsigned char>(text[at]) < ' ') {
      out += ' ';
    } else if (text[at] == '<' || text[at] == '>' || text[at] == '&') {
      out += text[at] == '<' ? "&lt;" : text[at] == '>' ? "&gt;" : "&amp;";
    } else {
      out += text[at];
    }
  }
  return out;
}

struct Colour {
  std::array<double, 3> rgb = {255, 255, 255};

  Colour towards(const Colour& other, double share) const {
    Colour mixed;
    for (int c = 0; c < 3; ++c) mixed.rgb[c] = std::lerp(rgb[c], other.rgb[c], share);
    return mixed;
  }
  bool dark() const { return 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] < 135; }
  std::string hex() const {
    return fmt::format("#{:02x}{:02x}{:02x}", std::lround(rgb[0]), std::lround(rgb[1]),
                       std::lround(rgb[2]));
  }
};

/// Hues a golden angle apart, at three lightnesses in turn, so that early classes differ most.
Colour class_colour(std::size_t index) {
  const double hue = 3.7 + 2.39996 * static_cast<double>(index);
  const double lightness = std::array{150.0, 182.0, 118.0}[index % 3];
  Colour colour;
  for (int c = 0; c < 3; ++c) {
    colour.rgb[c] = lightness + 72 * std::cos(hue - 2 * std::numbers::pi * c / 3);
  }
  return colour;
}

/// From light to dark as `share` goes from 0 to 1.
Colour ramp(Palette palette, double share) {
  using Stops = std::array<Colour, 3>;
  constexpr Stops kTargets = {{{255, 246, 205}, {238, 138, 66}, {112, 22, 52}}};
  constexpr Stops kHits = {{{250, 252, 250}, {112, 186, 132}, {10, 78, 50}}};
  constexpr Stops kDistances = {{{248, 248, 248}, {146, 146, 150}, {28, 28, 34}}};
  constexpr Stops kWeights = {{{246, 250, 214}, {72, 170, 190}, {24, 40, 112}}};
  const Stops& stops = palette == Palette::targets     ? kTargets
                       : palette == Palette::hits      ? kHits
                       : palette == Palette::distances ? kDistances
                                                       : kWeights;
  return share < 0.5 ? stops[0].towards(stops[1], 2 * share)
                     : stops[1].towards(stops[2], 2 * share - 1);
}

/// The range of a panel's numbers, and enough digits to tell them apart.
struct Scale {
  double low = INFINITY;
  double high = -INFINITY;

  explicit Scale(std::span<const double> values) {
    for (const double value : values) {
      low = std::fmin(low, value);
      high = std::fmax(high, value);
    }
  }
  double share(double value) const { return high > low ? (value - low) / (high - low) : 0.5; }

  /// With about `digits` digits of the range.
  std::string text(double value, int digits) const {
    const double span = high > low ? high - low : std::max(std::abs(low), 1.0);
    const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(span)));
    if (decimals > 6 || std::abs(value) >= 1e9) return fmt::format("{:.{}g}", value, digits + 2);
    const double step = std::pow(10.0, -std::max(decimals, 0));
    return fmt::format("{:.{}f}", std::round(value / step) * step + 0.0, std::max(decimals, 0));
  }
};

/// What stands for each class in a unit: its label if all are short, or else A to Z, AA and on.
std::vector<std::string> keys_of(const std::vector<std::string>& classes) {
  if (std::ranges::all_of(classes, [](const auto& label) { return length(label) <= 3; })) {
    return classes;
  }
  std::vector<std::string> keys(classes.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    for (std::size_t rest = index + 1; rest > 0; rest = (rest - 1) / 26) {
      keys[index].insert(0, 1, static_cast<char>('A' + (rest - 1) % 26));
    }
  }
  return keys;
}

class Drawing {
 public:
  explicit Drawing(const Map& map)
      : map_(map),
        hexagonal_(map.topology == Topology::hexagonal),
        pitch_(std::min(kPanelWidth / (static_cast<double>(map.width) + 0.5), 64.0)),
        half_height_(pitch_ * (hexagonal_ ? std::numbers::inv_sqrt3 : 0.5)) {}

  /// Returns the panel's height.
  double add(const Panel& panel, double left, double top) {
    put("<g transform=\"translate({},{:.0f})\">\n", left, top);
    put("<text y=\"14\" font-size=\"15\" font-weight=\"bold\">{}</text>\n",
        escaped(panel.title, kLongestText));
    const Scale scale(panel.values);
    const std::vector<std::string> keys = keys_of(panel.classes);
    add_units(panel, scale, keys);
    const double below = centre(map_.units() - 1).y + half_height_ + 10;
    const double bottom = panel.palette == Palette::classes ? add_legend(panel, keys, below)
                                                            : add_scale(panel, scale, below);
    put("</g>\n");
    return bottom;
  }

  std::string finish(double width, double height, std::string_view caption) const {
    const double x = pitch_ / 2;
    const double y = half_height_;
    const std::string outline =
        hexagonal_
            ? fmt::format(
                  "0,-{1:.3f} {0:.3f},-{2:.3f} {0:.3f},{2:.3f} 0,{1:.3f} "
                  "-{0:.3f},{2:.3f} -{0:.3f},-{2:.3f}",
                  x, y, y / 2)
            : fmt::format("-{0:.3f},-{0:.3f} {0:.3f},-{0:.3f} {0:.3f},{0:.3f} -{0:.3f},{0:.3f}", x);
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
        "width=\"{0:.0f}\" height=\"{1:.0f}\" viewBox=\"0 0 {0:.0f} {1:.0f}\" "
        "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
        "<defs><polygon id=\"unit\" points=\"{2}\" stroke=\"#d8d8d8\" "
        "stroke-width=\"{3:.2f}\"/></defs>\n"
        "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
        "<text x=\"{4}\" y=\"{4}\" fill=\"#555\">{5}</text>\n{6}</svg>\n",
        width, height, outline, pitch_ / 40, kMargin, escaped(caption), body_);
  }

 private:
  template <class... Values>
  void put(fmt::format_string<Values...> form, Values&&... values) {
    fmt::format_to(std::back_inserter(body_), form, std::forward<Values>(values)...);
  }

  Position centre(std::int64_t unit) const {
    const auto [x, y] = map_.position(unit);
    return {(x + 0.5) * pitch_, 24 + half_height_ + y * pitch_};
  }

  void add_units(const Panel& panel, const Scale& scale, const std::vector<std::string>& keys) {
    const bool classes = panel.palette == Palette::classes;
    for (std::int64_t unit = 0; unit < map_.units(); ++unit) {
      const double value = panel.values[unit];
      Colour colour;
      std::string label;
      std::string full;
      if (!std::isnan(value) && classes) {
        const auto index = static_cast<std::size_t>(value);
        colour = class_colour(index);
        label = keys[index];
        full = panel.classes[index];
      } else if (!std::isnan(value)) {
        colour = ramp(panel.palette, scale.share(value));
        const bool counts = panel.palette == Palette::hits;
        full = counts ? fmt::format("{:.0f}", value) : scale.text(value, 4);
        label = !counts ? scale.text(value, 2) : value > 0 ? full : "";
      }
      if (!panel.pale.empty() && panel.pale[unit]) colour = colour.towards({}, 0.7);
      const auto [x, y] = centre(unit);
      put("<use xlink:href=\"#unit\" x=\"{:.2f}\" y=\"{:.2f}\" fill=\"{}\"><title>unit {}: "
          "{}</title></use>\n",
          x, y, colour.hex(), unit, full.empty() ? "none" : escaped(full, kLongestText));
      if (panel.labelled && !label.empty()) add_label(label, {x, y}, colour);
    }
  }

  void add_label(const std::string& label, Position at, const Colour& behind) {
    const double size = std::min({14.0, 0.5 * pitch_, 1.4 * pitch_ / length(label)});
    if (size < 5) return;
    put("<text x=\"{:.1f}\" y=\"{:.1f}\" font-size=\"{:.1f}\" text-anchor=\"middle\" "
        "pointer-events=\"none\"{}>{}</text>\n",
        at.x, at.y + 0.36 * size, size, behind.dark() ? " fill=\"#fff\"" : "", escaped(label));
  }

  double add_legend(const Panel& panel, const std::vector<std::string>& keys, double top) {
    const bool keyed = keys != panel.classes;
    const std::size_t across = keyed ? 1 : 6;
    const std::size_t shown = std::min(keys.size(), kLongestLegend * across);
    double y = top;
    for (std::size_t index = 0; index < shown; ++index) {
      const double x = kPanelWidth / across * (index % across);
      if (index > 0 && index % across == 0) y += kLine;
      put("<rect x=\"{0:.0f}\" y=\"{1:.0f}\" width=\"12\" height=\"12\" fill=\"{2}\"/>"
          "<text x=\"{3:.0f}\" y=\"{4:.0f}\">{5}{6}</text>\n",
          x, y, class_colour(index).hex(), x + 18, y + 10, keyed ? keys[index] + ": " : "",
          escaped(panel.classes[index], kLongestText));
    }
    if (shown < keys.size()) {
      put("<text y=\"{:.0f}\">and {} more</text>\n", (y += kLine) + 10, keys.size() - shown);
    }
    return y + kLine;
  }

  double add_scale(const Panel& panel, const Scale& scale, double top) {
    if (scale.low > scale.high) return top;
    constexpr int kSteps = 40;
    constexpr int kStepWidth = 5;
    for (int step = 0; step < kSteps; ++step) {
      const double value = std::lerp(scale.low, scale.high, step / (kSteps - 1.0));
      put("<rect x=\"{}\" y=\"{:.0f}\" width=\"{}\" height=\"9\" fill=\"{}\"/>", step * kStepWidth,
          top, kStepWidth, ramp(panel.palette, scale.share(value)).hex());
    }
    const int digits = panel.palette == Palette::hits ? 1 : 3;
    put("\n<text y=\"{0:.0f}\">{1}</text><text x=\"{2}\" y=\"{0:.0f}\" "
        "text-anchor=\"end\">{3}</text>\n",
        top + 23, scale.text(scale.low, digits), kSteps * kStepWidth,
        scale.text(scale.high, digits));
    return top + 26;
  }

  Map map_;
  bool hexagonal_;
  double pitch_;  ///< between neighbours
  double half_height_;
  std::string body_;
};

}  // namespace

std::string draw(const Map& map, std::span<const Panel> panels, std::string_view caption) {
  Drawing drawing(map);
  double top = 0;
  double bottom = kLine;
  for (std::size_t index = 0; index < panels.size(); ++index) {
    const std::size_t column = index % kPanelsAcross;
    if (column == 0) top = bottom + kMargin;
    const double left = kMargin + column * (kPanelWidth + kMargin);
    bottom = std::max(bottom, top + drawing.add(panels[index], left, top));
  }
  const double width = kMargin + std::min(panels.size(), kPanelsAcross) * (kPanelWidth + kMargin);
  return drawing.finish(width, bottom + kMargin, caption);
}

}  // namespace cpn::plot
