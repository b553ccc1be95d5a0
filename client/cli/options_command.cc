#include <iostream>
#include <memory>
#include <string>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "core/base/status_macros.h"
#include "core/options/options.h"

namespace fleetloc::cli {
namespace {

struct OptionsCommandFlags {
  std::string format = "config";
  OptionFlags options;
};

// Options at their defaults are commented out, so that the file pins only what was chosen.
void PrintAsConfig(const v1::Options& options) {
  for (const OptionInfo& option : ListOptions(options)) {
    std::cout << absl::StreamFormat("# %s [%s]\n%s%s: %s\n\n", option.help, option.range,
                                    option.is_set ? "" : "# ", option.name, option.value);
  }
}

void PrintAsMarkdown(const v1::Options& options) {
  std::cout << "| Option | Value | Range | Meaning |\n|---|---|---|---|\n";
  for (const OptionInfo& option : ListOptions(options)) {
    std::cout << absl::StreamFormat("| `%s` | %s | %s | %s |\n", option.name, option.value,
                                    option.range, option.help);
  }
}

absl::Status PrintEffectiveOptions(const OptionsCommandFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  if (flags.format == "nav2") {
    std::cout << formats::FormatAmclParams(params.options);
  } else if (flags.format == "markdown") {
    PrintAsMarkdown(params.options);
  } else {
    PrintAsConfig(params.options);
  }
  return absl::OkStatus();
}

}  // namespace

void AddOptionsCommand(Command parent) {
  auto flags = std::make_shared<OptionsCommandFlags>();
  Command options =
      parent.Subcommand("options", "Prints the localizer's options with their effective values.",
                        "fleetloc options --amcl-params nav2_params.yaml > options.yaml\n"
                        "fleetloc options --set scan.max_beams=90 --format nav2");
  flags->options.AddTo(options);
  options
      .Option("--format", "FORMAT", flags->format,
              "A file for --config, a Nav2 parameter file, or a table.")
      .OneOf({"config", "nav2", "markdown"});
  options.Runs([flags] { return PrintEffectiveOptions(*flags); });
}

}  // namespace fleetloc::cli
