#include "cli/options/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "cli/files.hpp"

namespace cpn::cli {
namespace {

constexpr int kBadUsage = 2;

/// Help without the lists of which options need and exclude which.
class BriefHelp : public CLI::Formatter {
 public:
  BriefHelp() { column_width(kHelpColumn); }

  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    const std::string name = Formatter::make_option_name(option, positional);
    return name.substr(0, name.find('{'));
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 || option->get_positional() ? ""
                                                                    : " " + option->get_type_name();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (option->get_required() && option->nonpositional()) text += " (required)";
    if (option->get_type_size() > 0 && !option->get_default_str().empty()) {
      text += " [" + option->get_default_str() + "]";
    }
    return text;
  }

 private:
  static constexpr int kHelpColumn = 26;
};

int refuse(const CLI::App& app, const std::exception& error) {
  const auto chosen = app.get_subcommands();
  tell(fmt::format("cpn: {}\nSee `cpn {}--help`.\n", error.what(),
                   chosen.empty() ? "" : chosen.front()->get_name() + " "));
  return kBadUsage;
}

Group::Take take_path(Path& path, const char* dash) {
  return [&path, dash](const std::string& given) {
    if (given.empty()) throw InvalidArgument("the file name is empty");
    path = given == "-" ? dash : given;
  };
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }
Option Option::needs(Option other) const { return Option(option_->needs(other.option_)); }
Option Option::excludes(Option other) const { return Option(option_->excludes(other.option_)); }
Option Option::shows(const std::string& value) const { return Option(option_->default_str(value)); }
Option Option::repeats() const { return Option(option_->take_all()); }
std::string Option::name() const { return option_->get_name(); }
bool Option::given() const { return option_->count() > 0; }

Option Option::in_bytes() const {
  option_->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
  return Option(option_->type_name("SIZE"));
}

Command Command::add(const std::string& name, const std::string& help) const {
  return {app_->add_subcommand(name, help), steps_};
}

void Command::needs_subcommand() const { app_->require_subcommand(1); }
Option Command::option(const std::string& name) const { return Option(app_->get_option(name)); }

int Command::run(int argc, const char* const* argv, const std::function<void(Command)>& declare) {
  CLI::App app("Counterpropagation networks and associative memories, exact on CPUs and GPUs.",
               "cpn");
  app.formatter(std::make_shared<BriefHelp>());
  app.footer(
      "Tables are CSV files. Arrays are .npy, IDX, .fvecs, .ivecs or .bvecs files, gzipped or "
      "not.");
  app.set_version_flag("--version", fmt::format("cpn {}", version()));
  app.require_subcommand(0, 1);
  Steps steps;
  declare({&app, &steps});

  try {
    app.parse(argc, argv);
    for (const auto& [command, check] : steps.checks) {
      if (command->parsed()) check();
    }
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    print(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    // The value of an unknown option passes for a positional argument, whose error would mislead.
    const std::vector<std::string> extras = app.remaining(/*recurse=*/true);
    const auto unknown = std::ranges::find_if(
        extras, [](const std::string& word) { return word.starts_with("--") && word != "--"; });
    if (unknown != extras.end()) return refuse(app, CLI::ExtrasError({*unknown}));
    return refuse(app, error);
  } catch (const InvalidArgument& error) {
    return refuse(app, error);
  }

  if (app.get_subcommands().empty()) {
    tell(app.help());
    return kBadUsage;
  }
  for (const auto& [command, action] : steps.actions) {
    if (command->parsed()) action();
  }
  return 0;
}

Option Group::text(const std::string& name, const std::string& kind, const std::string& help,
                   const Take& take) const {
  const auto callback = [name, take](const CLI::results_t& values) {
    try {
      std::ranges::for_each(values, take);
    } catch (const InvalidArgument& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return Option(
      app_->add_option(name, CLI::callback_t(callback), help)->type_name(kind)->group(heading_));
}

Option Group::flag(const std::string& name, bool& value, const std::string& help) const {
  return Option(app_->add_flag(name, value, help)->group(heading_));
}

Option Group::input(const std::string& name, Path& path, const std::string& help) const {
  return text(name, "FILE", help, take_path(path, kStandardInput));
}

Option Group::output(const std::string& name, Path& path, const std::string& help) const {
  return text(name, "FILE", help, take_path(path, kStandardOutput));
}

}  // namespace cpn::cli
