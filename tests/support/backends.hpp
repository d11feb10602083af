// Running a test on every backend.
//
// A test with "cuda" or "Cuda" in its full name is skipped where there is no GPU, or fails if
// CPN_REQUIRE_GPU is set. Its fixture is still constructed, so touch the GPU from `SetUp` on.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "cpn/context.hpp"

namespace cpn::test {

struct BackendChoice {
  std::string device;
  std::string simd = {};

  /// "reference", "cuda" or "cpu_" and the SIMD target.
  std::string name() const;
  /// A context on this backend, with the rest of `options`.
  Context context(ContextOptions options = {}) const;
};

std::ostream& operator<<(std::ostream& out, const BackendChoice& backend);

/// Each SIMD target of this processor, and CUDA.
std::vector<BackendChoice> tuned_backends();
/// Those, and the reference.
std::vector<BackendChoice> all_backends();

/// Derive a fixture from this, write `TEST_P`s, and name it in one of the macros below.
class BackendTest : public ::testing::TestWithParam<BackendChoice> {
 protected:
  /// A context with default options, which lasts as long as the test.
  Context& context();
  static Context make_context(ContextOptions options = {});
  static bool on_gpu() { return GetParam().device == "cuda"; }

 private:
  std::optional<Context> context_;
};

}  // namespace cpn::test

#define CPN_TEST_ON(Fixture, backends)                               \
  INSTANTIATE_TEST_SUITE_P(, Fixture, ::testing::ValuesIn(backends), \
                           [](const auto& instance) { return instance.param.name(); })
#define CPN_TEST_ON_ALL_BACKENDS(Fixture) CPN_TEST_ON(Fixture, ::cpn::test::all_backends())
#define CPN_TEST_ON_TUNED_BACKENDS(Fixture) CPN_TEST_ON(Fixture, ::cpn::test::tuned_backends())
