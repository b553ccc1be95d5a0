#pragma once

#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "client/cli/flag_values.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// The part of CLI11 that the commands use. CLI11 takes ten seconds to compile, so only command.cc
// includes it.
namespace fleetloc::cli {

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag Required() const;
  Flag OneOf(const std::vector<std::string>& choices) const;
  // Inclusive.
  Flag Between(double min, double max) const;
  Flag FromEnvironment(const std::string& variable) const;
  Flag Excludes(const Flag& other) const;

 private:
  CLI::Option* option_;
};

// A handle on one level of the command line. What its flags refer to must live until it has run:
//
//   void AddGreetCommand(Command parent) {
//     auto name = std::make_shared<std::string>("world");
//     Command greet = parent.Subcommand("greet", "Says hello.", "fleetloc greet --name Ada");
//     greet.Option("--name", "NAME", *name, "Whom to greet.");
//     greet.Runs([name] { return Greet(*name); });
//   }
class Command {
 public:
  // Parses the arguments, runs the command that they name, and returns the exit code: 1 if the
  // command failed and 2 if the arguments were wrong.
  static int Main(int argc, const char* const* argv, const std::function<void(Command)>& define);

  // `example` is one or more lines for the end of --help.
  Command Subcommand(const std::string& name, const std::string& summary,
                     const std::string& example) const;

  // A name without dashes is positional. `target` has a type that ParseFlag knows; a number or text
  // that it holds already is shown as the default. Only a list may be given more than once.
  template <typename T>
  Flag Option(const std::string& name, const std::string& placeholder, T& target,
              const std::string& help) const {
    std::string shown_default;
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      if (target != T()) shown_default = absl::StrCat(" Default: ", target, ".");
    }
    constexpr bool kIsList = std::is_same_v<T, std::vector<std::string>> ||
                             std::is_same_v<T, std::map<std::string, formats::Transform>>;
    return Add(name, placeholder, help + shown_default, kIsList,
               [&target](const std::string& text) { return ParseFlag(text, target); });
  }

  Flag Switch(const std::string& name, bool& target, const std::string& help) const;

  void Runs(std::function<absl::Status()> action) const;

 private:
  Command(CLI::App* app, std::function<absl::Status()>* chosen) : app_(app), chosen_(chosen) {}

  Flag Add(const std::string& name, const std::string& placeholder, const std::string& help,
           bool repeatable, std::function<absl::Status(const std::string&)> parse) const;

  CLI::App* app_;
  std::function<absl::Status()>* chosen_;
};

}  // namespace fleetloc::cli
