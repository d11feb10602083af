#include <cpn/cpn.hpp>
#include <iostream>

int main() try {
  cpn::Context context;  // A GPU if there is one, otherwise the CPU.
  const cpn::Matrix<float> x = {{0, 0}, {1, 0}, {0, 1}}, y = {{10}, {20}, {30}};
  const cpn::Network net = cpn::Network::store(context, x, y);
  const auto out = net.recall(context, cpn::Matrix<float>{{1, 0}, {0.5, 0}}, {.k = 2});
  std::cout << out(0, 0) << ' ' << out(1, 0) << '\n';  // 20 15: a stored pair, and a blend of two.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
