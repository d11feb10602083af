// The bodies of this folder's headers, and every test program's `main`. They share a file because
// GoogleTest's headers take longer to compile than all of them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numbers>
#include <system_error>

#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

// backends.hpp

std::string BackendChoice::name() const {
  std::string text = simd.empty() ? device : device + "_" + simd;
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return text;
}

Context BackendChoice::context(ContextOptions options) const {
  options.device = device;
  options.simd = simd;
  return Context(options);
}

std::ostream& operator<<(std::ostream& out, const BackendChoice& backend) {
  return out << backend.name();
}

std::vector<BackendChoice> tuned_backends() {
  std::vector<BackendChoice> backends = {{"cuda"}};
  for (const std::string& target : simd_targets()) backends.push_back({"cpu", target});
  return backends;
}

std::vector<BackendChoice> all_backends() {
  std::vector<BackendChoice> backends = tuned_backends();
  backends.insert(backends.begin(), {"reference"});
  return backends;
}

Context& BackendTest::context() {
  if (!context_) context_ = make_context();
  return *context_;
}

Context BackendTest::make_context(ContextOptions options) {
  return GetParam().context(std::move(options));
}

// data.hpp

std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
}

double Random::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::string_view name_of(Data kind) {
  constexpr std::string_view kNames[kDataKinds] = {
      "gaussian",   "offset",     "clusters", "duplicates", "lattice",
      "row_scales", "col_scales", "outliers", "sparse",     "denormals"};
  return kNames[static_cast<int>(kind)];
}

Matrix<float> make_data(Data kind, std::int64_t rows, std::int64_t cols, std::uint64_t seed) {
  Random shared(12345);
  Matrix<double> centres(7, cols);
  for (double& value : centres.values()) value = shared.normal();

  Random random(seed);
  Matrix<float> data(rows, cols);
  for (std::int64_t r = 0; r < rows; ++r) {
    const std::int64_t group = random.between(0, 34);
    const std::int64_t anchor = random.between(0, cols - 1);  // Keeps the row from being null.
    const double place = random.uniform();
    const auto draw = [&](std::int64_t c) -> double {
      const double noise = random.normal();
      switch (kind) {
        case Data::offset: return 1000 + noise;
        case Data::clusters: return centres(group % 5, c) + 1e-3 * noise;
        case Data::duplicates: return centres(group % 7, c);
        case Data::lattice: return c == anchor ? 1 : std::round(noise) + 0.0;
        case Data::row_scales: return noise * std::pow(10, 12 * place - 6);
        case Data::col_scales: return noise * std::pow(10, 6 * std::sin(3 * centres(0, c)));
        case Data::outliers: return place < 0.02 ? 1e5 * noise : noise;
        case Data::sparse: return c == anchor || random.chance(0.1) ? noise : 0;
        case Data::denormals: return c == anchor || random.chance(0.5) ? noise : 1e-40 * noise;
        case Data::gaussian: break;
      }
      return noise;
    };
    for (std::int64_t c = 0; c < cols; ++c) data(r, c) = static_cast<float>(draw(c));
  }
  return data;
}

Matrix<float> with_gaps(Matrix<float> values, double share, std::uint64_t seed) {
  Random random(~seed);
  for (float& value : values.values()) {
    if (random.chance(share)) value = kNaN;
  }
  return values;
}

int seed_count(int usual) {
  const char* effort = std::getenv("CPN_TEST_EFFORT");
  return effort == nullptr ? usual : usual * std::max(1, std::stoi(effort));
}

// checks.hpp

namespace {

template <class T>
AssertionResult compare(MatrixView<const T> actual, MatrixView<const T> expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return AssertionFailure() << "the shape is " << actual.rows() << " x " << actual.cols()
                              << ", not " << expected.rows() << " x " << expected.cols();
  }
  for (std::int64_t r = 0; r < actual.rows(); ++r) {
    for (std::int64_t c = 0; c < actual.cols(); ++c) {
      const auto got = std::bit_cast<std::uint32_t>(actual(r, c));
      const auto wanted = std::bit_cast<std::uint32_t>(expected(r, c));
      if (got == wanted) continue;
      ::testing::Message message;
      message << "row " << r << ", column " << c << " is " << actual(r, c) << ", not "
              << expected(r, c) << std::hex << " (bits " << got << ", not " << wanted << ")";
      return AssertionFailure() << message;
    }
  }
  return AssertionSuccess();
}

}  // namespace

AssertionResult same_bits(MatrixView<const float> actual, MatrixView<const float> expected) {
  return compare(actual, expected);
}

AssertionResult same_bits(MatrixView<const std::int32_t> actual,
                          MatrixView<const std::int32_t> expected) {
  return compare(actual, expected);
}

AssertionResult same_bits(const Winners& actual, const Winners& expected) {
  if (auto same = same_bits(actual.units, expected.units); !same) return same << " in the units";
  return same_bits(actual.scores, expected.scores) << " in the scores";
}

AssertionResult same_bits(const Network& actual, const Network& expected) {
  const std::pair<const char*, MatrixView<const float> (Network::*)() const> tables[] = {
      {"instar", &Network::instar},
      {"outstar", &Network::outstar},
      {"reverse instar", &Network::reverse_instar},
      {"reverse outstar", &Network::reverse_outstar}};
  for (const auto& [name, table] : tables) {
    auto same = same_bits((actual.*table)(), (expected.*table)());
    if (!same) return same << " in the " << name;
  }
  for (std::int32_t unit = 0; unit < actual.units(); ++unit) {
    if (actual.removed(unit) != expected.removed(unit)) {
      return AssertionFailure() << "unit " << unit << " is removed from only one";
    }
  }
  if (!std::ranges::equal(actual.wins(), expected.wins())) {
    return AssertionFailure() << "the wins differ";
  }
  if (!std::ranges::equal(actual.classes(), expected.classes())) {
    return AssertionFailure() << "the classes differ";
  }
  if (actual.activation() != expected.activation() || actual.balance() != expected.balance() ||
      actual.autoassociative() != expected.autoassociative()) {
    return AssertionFailure() << "the options differ";
  }
  return same_bits({actual.thresholds().data(), actual.units(), 1},
                   {expected.thresholds().data(), expected.units(), 1})
         << " in the thresholds";
}

AssertionResult refuses(const std::function<void()>& call,
                        std::initializer_list<std::string_view> words) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    const std::string_view message = error.what();
    for (const std::string_view word : words) {
      if (message.find(word) != std::string_view::npos) continue;
      return AssertionFailure() << '"' << word << "\" is not in: " << message;
    }
    return AssertionSuccess() << message;
  }
  return AssertionFailure() << "nothing was thrown";
}

// temp_folder.hpp

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "cpn-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::system_category(), name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempFolder::write(const std::filesystem::path& name,
                                        std::string_view content) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out << content << std::flush;
  return file;
}

// main

namespace {

/// Keeps a GPU test's body from running where there is no GPU.
class GpuGate : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    if (name.find("cuda") == std::string::npos && name.find("Cuda") == std::string::npos) return;
    if (cuda_device_count() > 0) return;
    const char* required = std::getenv("CPN_REQUIRE_GPU");
    if (required != nullptr && *required != '\0') FAIL() << "no GPU, and CPN_REQUIRE_GPU is set";
    GTEST_SKIP() << "no GPU";
  }
};

}  // namespace
}  // namespace cpn::test

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  ::testing::UnitTest& tests = *::testing::UnitTest::GetInstance();
  tests.listeners().Append(new cpn::test::GpuGate);
  const int status = RUN_ALL_TESTS();
  const bool all_skipped = tests.skipped_test_count() > 0 && tests.successful_test_count() == 0;
  return status == 0 && all_skipped ? CPN_SKIPPED : status;
}
