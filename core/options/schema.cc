#include "core/options/schema.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace fleetloc {

const std::vector<OptionField>& OptionField::All() {
  static const std::vector<OptionField> all = [] {
    std::vector<OptionField> fields;
    const google::protobuf::Descriptor& root = *v1::Options::descriptor();
    for (int i = 0; i < root.field_count(); ++i) {
      const google::protobuf::Descriptor& group = *root.field(i)->message_type();
      for (int j = 0; j < group.field_count(); ++j) {
        fields.push_back(OptionField(root.field(i), group.field(j)));
      }
    }
    return fields;
  }();
  return all;
}

OptionField::OptionField(const Field* group, const Field* field)
    : group_(group), field_(field), name_(absl::StrCat(group->name(), ".", field->name())) {
  if (field->type() == Field::TYPE_BOOL) words_ = {{"true", 1}, {"false", 0}};
  if (const google::protobuf::EnumDescriptor* type = field->enum_type()) {
    // The first value is PREFIX_UNSPECIFIED, which gives the prefix and is not a choice.
    const size_t prefix = type->value(0)->name().rfind('_') + 1;
    for (int i = 1; i < type->value_count(); ++i) {
      words_.push_back({absl::AsciiStrToLower(type->value(i)->name().substr(prefix)),
                        static_cast<double>(type->value(i)->number())});
    }
  }
}

std::string OptionField::Range() const {
  if (words_.empty()) return absl::StrCat(Format(rule().min()), " to ", Format(rule().max()));
  return absl::StrJoin(words_, ", ", [](std::string* out, const Word& word) { *out += word.text; });
}

const google::protobuf::Message& OptionField::Group(const v1::Options& options) const {
  return v1::Options::GetReflection()->GetMessage(options, group_);
}

bool OptionField::IsSet(const v1::Options& options) const {
  return Group(options).GetReflection()->HasField(Group(options), field_);
}

double OptionField::Get(const v1::Options& options) const {
  const google::protobuf::Message& group = Group(options);
  const google::protobuf::Reflection& reflection = *group.GetReflection();
  switch (field_->type()) {
    case Field::TYPE_BOOL:
      return reflection.GetBool(group, field_);
    case Field::TYPE_ENUM:
      return reflection.GetEnumValue(group, field_);
    case Field::TYPE_UINT32:
      return reflection.GetUInt32(group, field_);
    default:
      return reflection.GetDouble(group, field_);
  }
}

void OptionField::Set(double value, v1::Options& options) const {
  google::protobuf::Message* group = v1::Options::GetReflection()->MutableMessage(&options, group_);
  const google::protobuf::Reflection& reflection = *group->GetReflection();
  switch (field_->type()) {
    case Field::TYPE_BOOL:
      return reflection.SetBool(group, field_, value != 0);
    case Field::TYPE_ENUM:
      return reflection.SetEnumValue(group, field_, static_cast<int>(value));
    case Field::TYPE_UINT32:
      return reflection.SetUInt32(group, field_, static_cast<uint32_t>(value));
    default:
      return reflection.SetDouble(group, field_, value);
  }
}

bool OptionField::Allows(double value) const {
  if (!words_.empty()) return std::ranges::find(words_, value, &Word::value) != words_.end();
  return value >= rule().min() && value <= rule().max();
}

std::optional<double> OptionField::Parse(absl::string_view text) const {
  text = absl::StripAsciiWhitespace(text);
  for (const Word& word : words_) {
    if (absl::EqualsIgnoreCase(word.text, text)) return word.value;
  }
  double value = 0;
  if (!words_.empty() || !absl::SimpleAtod(text, &value)) return std::nullopt;
  if (field_->type() == Field::TYPE_UINT32 && value != std::floor(value)) return std::nullopt;
  return value;
}

std::string OptionField::Format(double value) const {
  const auto word = std::ranges::find(words_, value, &Word::value);
  if (word != words_.end()) return word->text;
  // The shortest digits that read back exactly, without an exponent for any everyday size.
  const bool everyday = std::abs(value) >= 1e-9 && std::abs(value) < 1e15;
  std::array<char, 64> text;
  const std::to_chars_result end =
      std::to_chars(text.begin(), text.end(), value,
                    everyday ? std::chars_format::fixed : std::chars_format::general);
  return {text.begin(), end.ptr};
}

}  // namespace fleetloc
