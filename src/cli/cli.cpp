// The commands, and the exit status of their failures. options/ declares what each takes.
#include "cli/cli.hpp"

#include "cli/files.hpp"
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

void add_commands(Command program) {
  add_store(program);
  add_train(program);
  add_recall(program);
  add_eval(program);
  add_info(program);
  add_plot(program);
  add_ccn(program);
  add_bench(program);
}

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    return Command::run(argc, argv, add_commands);
  } catch (const std::bad_alloc&) {
    tell("cpn: out of memory\n");
  } catch (const std::exception& error) {
    tell(fmt::format("cpn: {}\n", error.what()));
  }
  return kFailed;
}

}  // namespace cpn::cli
