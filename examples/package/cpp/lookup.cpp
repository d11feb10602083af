// Stores a table of squares, interpolates in it, and shows what a mistake is told.
#include <cpn/cpn.hpp>
#include <iostream>

int main() try {
  cpn::Context context;
  const cpn::Matrix<float> x = {{1}, {2}, {3}};
  const cpn::Matrix<float> y = {{1}, {4}, {9}};
  const cpn::Network squares = cpn::Network::store(context, x, y);

  const cpn::Matrix<float> query = {{2.5F}};
  try {
    squares.recall(context, query, {.k = 4});
  } catch (const cpn::InvalidArgument& error) {
    std::cout << error.what() << '\n';
  }
  const auto blend = cpn::Blend::inverse_distance;
  std::cout << cpn::name_of(blend) << " gives "
            << squares.recall(context, query, {.k = 2, .blend = blend})(0, 0) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
