// Assertions for EXPECT_TRUE, which say where they failed.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "cpn/network.hpp"

namespace cpn::test {

/// Equal shapes and bits: a NaN equals itself, and 0 differs from -0. Host views only.
::testing::AssertionResult same_bits(MatrixView<const float> actual,
                                     MatrixView<const float> expected);
::testing::AssertionResult same_bits(MatrixView<const std::int32_t> actual,
                                     MatrixView<const std::int32_t> expected);
::testing::AssertionResult same_bits(const Winners& actual, const Winners& expected);
/// Everything that a network's accessors show.
::testing::AssertionResult same_bits(const Network& actual, const Network& expected);

/// Whether `call` throws InvalidArgument with all of `words` in its message.
::testing::AssertionResult refuses(const std::function<void()>& call,
                                   std::initializer_list<std::string_view> words = {});

}  // namespace cpn::test

/// `EXPECT_REFUSED(net.winners(context, x), "row 2", "column 1")`
#define EXPECT_REFUSED(statement, ...) \
  EXPECT_TRUE(::cpn::test::refuses([&] { statement; }, {__VA_ARGS__}))
