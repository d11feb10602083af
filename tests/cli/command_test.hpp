#pragma once

#include <gmock/gmock.h>

#include "../io/files.hpp"
#include "process.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {

/// Runs the command in a folder of its own.
class CommandTest : public ::testing::Test {
 protected:
  Outcome run(const std::string& arguments) { return Process(folder.path(), arguments).finish(); }

  /// The standard output of a command that must succeed.
  std::string cpn(const std::string& arguments) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return outcome.out;
  }

  /// Also checks that nothing is printed as a result, and no file appears.
  void expect_refusal(const std::string& arguments, std::string_view cause, int status = 1) {
    SCOPED_TRACE(arguments);
    const auto files = files_in(folder.path());
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(cause));
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(files_in(folder.path()), files);
  }

  TempFolder folder;
};

}  // namespace cpn::test
