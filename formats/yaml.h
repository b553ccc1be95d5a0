#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace YAML {
class Node;
}

namespace fleetloc::formats {

// A value in a YAML file, which may be absent. Its errors name the file, the line and the key.
class Yaml {
 public:
  static constexpr size_t kMaxFileBytes = size_t{8} << 20;

  // The file's top level, which must be a mapping or empty. Several documents count as one that
  // has the entries of all.
  static absl::StatusOr<Yaml> Load(const std::filesystem::path& path);
  // The same for what has already been read from `path`.
  static absl::StatusOr<Yaml> Parse(std::string text, const std::filesystem::path& path);

  // A key without a value is absent too.
  bool present() const;
  bool is_mapping() const;
  bool is_scalar() const;
  // In YAML's spelling or in printf's: ".nan", "nan" or "-nan".
  bool is_nan() const;
  // The key that it stands under, and the keys from the top level joined by dots.
  const std::string& key() const { return key_; }
  const std::string& name() const { return name_; }
  // Such as "!degrees".
  std::string tag() const;

  // A mapping's values in file order, with repeated keys; none if it is anything else.
  std::vector<Yaml> Entries() const;
  // The first value under `key`.
  Yaml operator[](absl::string_view key) const;
  // Fails unless this is a mapping with only these keys, each at most once.
  absl::Status ExpectKeys(const std::vector<absl::string_view>& keys) const;

  absl::StatusOr<std::vector<Yaml>> Items() const;
  absl::StatusOr<std::string> Text() const;
  // Finite.
  absl::StatusOr<double> Number() const;
  absl::StatusOr<std::vector<double>> Numbers(size_t count) const;
  // A truth value or an integer.
  absl::StatusOr<bool> Flag() const;

  // `problem` continues a sentence that begins with the name.
  absl::Status Error(absl::string_view problem) const;
  // Adds only the file and the line.
  absl::Status Locate(absl::string_view message) const;

 private:
  Yaml Child(const YAML::Node& node, std::string key, std::string name) const;
  absl::Status Expected(absl::string_view kind) const;

  std::shared_ptr<const std::filesystem::path> path_;
  std::shared_ptr<const YAML::Node> node_;
  std::string key_;
  std::string name_;
  // From 1, or 0 if unknown.
  int line_ = 0;
};

// `text` as a YAML value, in quotes if it needs them.
std::string YamlString(const std::string& text);

}  // namespace fleetloc::formats
