#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

// One option of the schema. Every value is handled as a double, which holds each of the schema's
// types exactly: numbers, counts, truth values and enum numbers.
class OptionField {
 public:
  static const std::vector<OptionField>& All();

  const std::string& name() const { return name_; }
  const std::string& help() const { return rule().help(); }
  std::string Range() const;

  bool IsSet(const v1::Options& options) const;
  double Get(const v1::Options& options) const;
  // `value` must be allowed.
  void Set(double value, v1::Options& options) const;

  bool Allows(double value) const;
  std::optional<double> Parse(absl::string_view text) const;
  std::string Format(double value) const;

 private:
  using Field = google::protobuf::FieldDescriptor;

  struct Word {
    std::string text;
    double value = 0;
  };

  OptionField(const Field* group, const Field* field);

  const v1::Rule& rule() const { return field_->options().GetExtension(v1::rule); }
  const google::protobuf::Message& Group(const v1::Options& options) const;

  const Field* group_;
  const Field* field_;
  std::string name_;
  // The values of a truth value or an enum; empty for a number.
  std::vector<Word> words_;
};

}  // namespace fleetloc
