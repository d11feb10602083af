// Units that start far from the data never win, and so never learn, unless winners have a
// conscience.

#include <cmath>
#include <cpn/cpn.hpp>
#include <random>
#include <string>
#include <vector>

#include "claims.hpp"

namespace {

constexpr int kRows = 400;
constexpr int kClasses = 4;

struct Data {
  cpn::Matrix<float> x = cpn::Matrix<float>(kRows, 2);
  cpn::Matrix<int> labels = cpn::Matrix<int>(kRows, 1);
};

/// Four square clusters, 3 wide, on the right of a 40 x 12 field.
Data four_clusters() {
  const cpn::Matrix<float> centres = {{27, 2.5}, {36, 2.5}, {27, 9.5}, {36, 9.5}};
  std::mt19937 engine(1);
  Data data;
  for (int row = 0; row < kRows; ++row) {
    const int label = data.labels(row, 0) = row % kClasses;
    for (const int axis : {0, 1}) {
      data.x(row, axis) = centres(label, axis) + static_cast<float>(engine() % 300) / 100 - 1.5F;
    }
  }
  return data;
}

/// Draws rows as dots and units as their numbers.
void draw(const cpn::Matrix<float>& x, cpn::MatrixView<const float> instar) {
  std::vector<std::string> lines(12, std::string(40, ' '));
  const auto cell = [&](const float* point) -> char& {
    return lines.at(static_cast<std::size_t>(point[1])).at(static_cast<std::size_t>(point[0]));
  };
  for (int row = 0; row < x.rows(); ++row) cell(x.row(row)) = '.';
  for (int unit = 0; unit < instar.rows(); ++unit)
    cell(instar.row(unit)) = static_cast<char>('0' + unit);
  for (const std::string& line : lines) std::printf("  |%s|\n", line.c_str());
}

/// Prints what became of the units, and returns how many rows get their own class.
int report(const char* label, cpn::Context& context, const cpn::Network& net, const Data& data) {
  const std::vector<std::int32_t> found = net.classify(context, data.x);
  int right = 0;
  for (int row = 0; row < kRows; ++row) {
    right += net.classes()[found[row]] == data.labels(row, 0) ? 1 : 0;
  }
  std::printf("%s: %d of %d units learned, and %d of %d rows get their class\n", label,
              static_cast<int>(net.live_units()), kClasses, right, kRows);
  draw(data.x, net.instar());
  return right;
}

void stuck_vector() {
  cpn::Context context;
  const Data data = four_clusters();
  const cpn::Labels labels{data.labels};
  const cpn::Matrix<float> start = {{14, 6}, {2, 2}, {5, 6}, {2, 10}};

  cpn::TrainOptions options = {.rule = cpn::Rule::online, .initial_instar = start};
  const auto stuck = cpn::Network::train(context, data.x, labels, options);
  claim(report("Without a conscience", context, stuck, data) == kRows / kClasses &&
            stuck.live_units() == 1,
        "the nearest unit wins every row");

  options.conscience = 1.2;  // A unit sits out while it has over 1.2 times its share of the wins.
  const auto fair = cpn::Network::train(context, data.x, labels, options);
  claim(report("With a conscience", context, fair, data) == kRows, "each unit finds a cluster");

  // The other remedy is to start a unit in each class.
  const auto placed = cpn::Network::train(
      context, data.x, labels,
      {.units = kClasses, .rule = cpn::Rule::online, .init = cpn::Start::classes});
  claim(report("Started on the classes", context, placed, data) == kRows, "no unit is stuck");
}

}  // namespace

int main() { return run(stuck_vector); }
