// Trains and recalls through the C++ API and through the C API, for test_same_bits.py.
// In the current folder it reads x, y and q, and writes {cpp,c}.safetensors and {cpp,c}.out.
#include <fstream>
#include <iostream>

#include "cpn/cpn.h"
#include "cpn/cpn.hpp"

namespace {

using Floats = cpn::Matrix<float>;

constexpr int kInputs = 24;
constexpr int kOutputs = 3;
constexpr int kUnits = 40;
constexpr int kWinners = 3;

Floats read(const char* path, int cols) {
  const auto bytes = static_cast<std::int64_t>(std::filesystem::file_size(path));
  Floats values(bytes / 4 / cols, cols);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(values.data()), bytes);
  return values;
}

void write(const char* path, const Floats& values) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), std::ssize(values.values()) * 4);
}

void through_cpp(const Floats& x, const Floats& y, const Floats& queries) {
  cpn::Context context;
  const cpn::Network network = cpn::Network::train(context, x, y, {.units = kUnits});
  network.save("cpp.safetensors");
  write("cpp.out", network.recall(context, queries, {.k = kWinners}));
}

void through_c(const Floats& x, const Floats& y, const Floats& queries) {
  const auto check = [](cpn_status status) {
    if (status != CPN_OK) throw std::runtime_error(cpn_last_error());
  };
  const auto view_of = [](const Floats& values) {
    return cpn_host_view(values.data(), CPN_FLOAT32, values.rows(), values.cols());
  };
  cpn_context* context = nullptr;
  check(cpn_context_create(nullptr, &context));
  const cpn_pairs pairs = {view_of(x), view_of(y), false};
  cpn_train_options training = cpn_default_train_options();
  training.units = kUnits;
  cpn_network* network = nullptr;
  check(cpn_train(context, &pairs, &training, &network));
  check(cpn_save(network, "c.safetensors"));

  Floats answers(queries.rows(), kOutputs);
  const cpn_cue cue = {view_of(queries), {}};
  const cpn_results results = {{}, {}, view_of(answers), {}};
  cpn_recall_options recalling = cpn_default_recall_options();
  recalling.k = kWinners;
  check(cpn_recall(network, context, &cue, &results, &recalling));
  write("c.out", answers);
  cpn_network_destroy(network);
  cpn_context_destroy(context);
}

}  // namespace

int main() try {
  const Floats x = read("x", kInputs);
  const Floats y = read("y", kOutputs);
  const Floats queries = read("q", kInputs);
  through_cpp(x, y, queries);
  through_c(x, y, queries);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
