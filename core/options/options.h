#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// Checks, sets and lists the options that options.proto declares. An option's name is its group
// and field, as in "scan.sigma_hit_m". An enum's value is written in lower case without its
// prefix, as in "likelihood_field".
namespace fleetloc {
namespace v1 {
class Options;
}

// Returns InvalidArgument that names the option, its value and the rule. A field or enum value
// that this build does not know is an error too, so that a newer client's wish is never ignored.
absl::Status ValidateOptions(const v1::Options& options);

// Returns InvalidArgument, with `options` unchanged, for an unknown name or a value out of range.
// Rules between options are left to ValidateOptions, since they may be set in any order.
absl::Status SetOption(absl::string_view name, absl::string_view value, v1::Options& options);

struct OptionInfo {
  std::string name;
  // In the form that SetOption reads back exactly.
  std::string value;
  std::string default_value;
  // Such as "0.001 to 100" or "systematic, multinomial, never".
  std::string range;
  std::string help;
  bool is_set = false;
};

// Every option, in the schema's order.
std::vector<OptionInfo> ListOptions(const v1::Options& options);

}  // namespace fleetloc
