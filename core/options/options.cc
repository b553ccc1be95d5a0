#include "core/options/options.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/options/schema.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (letter != b[j - 1]);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

absl::Status UnknownOption(absl::string_view name) {
  // Longer than any name, so that a huge one costs neither time nor space.
  name = name.substr(0, 80);
  const std::string typed = absl::AsciiStrToLower(name);
  const auto distance = [&](const OptionField& field) {
    const absl::string_view full = field.name();
    // People often leave the group out, or the end with the unit.
    if (typed.size() > full.find('.') + 1 && absl::StartsWith(full, typed)) return size_t{0};
    return std::min(EditDistance(typed, full),
                    EditDistance(typed, full.substr(full.find('.') + 1)));
  };
  const OptionField& nearest = *std::ranges::min_element(OptionField::All(), {}, distance);
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown option '", name, "'; ",
      distance(nearest) <= 1 + name.size() / 3 ? absl::StrCat("did you mean ", nearest.name(), "?")
                                               : "`fleetloc options` lists them all"));
}

absl::Status OutOfRange(const OptionField& field, absl::string_view value) {
  return absl::InvalidArgumentError(
      absl::StrCat("option ", field.name(), " is ", value, "; allowed: ", field.Range()));
}

// proto2 files an enum value that it does not know among the unknown fields as well.
absl::Status RefuseUnknownFields(const google::protobuf::Message& message,
                                 const std::string& path) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    const int number = unknown.field(0).number();
    const google::protobuf::FieldDescriptor* field = type.FindFieldByNumber(number);
    return absl::InvalidArgumentError(absl::StrCat(
        path, field ? "." + field->name() + " has a value" : absl::StrCat(" has a field ", number),
        " that this version does not know"));
  }
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = type.field(i);
    if (field->message_type() == nullptr) continue;
    FLEETLOC_RETURN_IF_ERROR(
        RefuseUnknownFields(reflection.GetMessage(message, field), path + "." + field->name()));
  }
  return absl::OkStatus();
}

absl::Status CheckRulesBetweenOptions(const v1::Options& options) {
  // With only one of the two counts set, the filter moves the other along.
  const v1::ParticleOptions& particles = options.particles();
  if (particles.has_min_count() && particles.has_max_count() &&
      particles.min_count() > particles.max_count()) {
    return absl::InvalidArgumentError(
        absl::StrCat("option particles.min_count is ", particles.min_count(),
                     "; it must not exceed particles.max_count, which is ", particles.max_count()));
  }
  const v1::ScanOptions& scan = options.scan();
  if (scan.min_range_m() >= scan.max_range_m()) {
    return absl::InvalidArgumentError(
        absl::StrCat("option scan.min_range_m is ", scan.min_range_m(),
                     "; it must be below scan.max_range_m, which is ", scan.max_range_m()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateOptions(const v1::Options& options) {
  FLEETLOC_RETURN_IF_ERROR(RefuseUnknownFields(options, "options"));
  for (const OptionField& field : OptionField::All()) {
    const double value = field.Get(options);
    if (!field.Allows(value)) return OutOfRange(field, field.Format(value));
  }
  return CheckRulesBetweenOptions(options);
}

absl::Status SetOption(absl::string_view name, absl::string_view value, v1::Options& options) {
  const auto field = std::ranges::find_if(
      OptionField::All(), [&](const OptionField& each) { return each.name() == name; });
  if (field == OptionField::All().end()) return UnknownOption(name);
  const std::optional<double> parsed = field->Parse(value);
  if (!parsed || !field->Allows(*parsed)) {
    return OutOfRange(*field, absl::StrCat("'", value.substr(0, 80), "'"));
  }
  field->Set(*parsed, options);
  return absl::OkStatus();
}

std::vector<OptionInfo> ListOptions(const v1::Options& options) {
  std::vector<OptionInfo> list;
  for (const OptionField& field : OptionField::All()) {
    list.push_back({.name = field.name(),
                    .value = field.Format(field.Get(options)),
                    .default_value = field.Format(field.Get(v1::Options::default_instance())),
                    .range = field.Range(),
                    .help = field.help(),
                    .is_set = field.IsSet(options)});
  }
  return list;
}

}  // namespace fleetloc
