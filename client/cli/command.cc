#include "client/cli/command.h"

#include <iostream>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace fleetloc::cli {
namespace {

std::string ExampleFooter(const std::string& example) {
  return "Example:\n  " + absl::StrReplaceAll(example, {{"\n", "\n  "}});
}

const CLI::App* InnermostCommand(const CLI::App* app) {
  return app->get_subcommands().empty() ? app : InnermostCommand(app->get_subcommands().front());
}

std::string FullName(const CLI::App* app) {
  return app->get_parent() ? FullName(app->get_parent()) + " " + app->get_name() : app->get_name();
}

std::string UsageError(const CLI::App* app, const CLI::Error& error) {
  // A misspelt flag is the cause, and what is missing as a result is not.
  const std::vector<std::string> extra = app->remaining(/*recurse=*/true);
  return absl::StrCat(
      "fleetloc: ", extra.empty() ? error.what() : "unknown argument '" + extra.front() + "'",
      "\nSee `", FullName(InnermostCommand(app)), " --help`.\n");
}

// The server and the SDK know no flags.
const char* Advice(const absl::Status& status) {
  if (absl::IsUnauthenticated(status)) return "\nGive a token by --token-file or $FLEETLOC_TOKEN.";
  const auto says = [&](const char* text) { return absl::StrContains(status.message(), text); };
  if (says("failed to connect") && (says("closed") || says("reset") || says("Broken pipe"))) {
    return "\nIf the server has credentials, give its certificate by --ca-file.";
  }
  return "";
}

}  // namespace

Flag Flag::Required() const { return Flag(option_->required()); }

Flag Flag::OneOf(const std::vector<std::string>& choices) const {
  return Flag(option_->check(CLI::IsMember(choices)));
}

Flag Flag::Between(double min, double max) const {
  return Flag(option_->check([min, max](const std::string& text) {
    double value = 0;
    const bool inside = ParseFlag(text, value).ok() && value >= min && value <= max;
    return inside ? "" : absl::StrCat("'", text, "' is not a number from ", min, " to ", max);
  }));
}

Flag Flag::FromEnvironment(const std::string& variable) const {
  return Flag(option_->envname(variable));
}

Flag Flag::Excludes(const Flag& other) const { return Flag(option_->excludes(other.option_)); }

int Command::Main(int argc, const char* const* argv, const std::function<void(Command)>& define) {
  CLI::App app("Tells every robot of a fleet where it is on a known map.", "fleetloc");
  app.set_version_flag("--version", "fleetloc " FLEETLOC_VERSION);
  app.footer(ExampleFooter("fleetloc simulate warehouse\nfleetloc replay --help"));
  app.failure_message(UsageError);
  app.get_formatter()->column_width(32);
  std::function<absl::Status()> chosen;
  define(Command(&app, &chosen));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!chosen) {
    std::cerr << app.help();
    return 2;
  }
  absl::Status status = chosen();
  if (!std::cout.flush()) status.Update(absl::DataLossError("cannot write to standard output"));
  if (status.ok()) return 0;
  std::cerr << "fleetloc: " << status.message() << Advice(status) << '\n';
  return 1;
}

Command Command::Subcommand(const std::string& name, const std::string& summary,
                            const std::string& example) const {
  app_->require_subcommand(0, 1);
  return {app_->add_subcommand(name, summary)->footer(ExampleFooter(example)), chosen_};
}

Flag Command::Add(const std::string& name, const std::string& placeholder, const std::string& help,
                  bool repeatable, std::function<absl::Status(const std::string&)> parse) const {
  const auto parse_all = [name, parse = std::move(parse)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const absl::Status status = parse(value);
      if (!status.ok()) throw CLI::ValidationError(name, std::string(status.message()));
    }
    return true;
  };
  CLI::Option* option = app_->add_option(name, parse_all, help)->type_name(placeholder);
  return Flag(repeatable ? option->take_all() : option);
}

Flag Command::Switch(const std::string& name, bool& target, const std::string& help) const {
  return Flag(app_->add_flag(name, target, help));
}

void Command::Runs(std::function<absl::Status()> action) const {
  // The innermost command's callback comes first.
  app_->callback([chosen = chosen_, action = std::move(action)] {
    if (!*chosen) *chosen = action;
  });
}

}  // namespace fleetloc::cli
