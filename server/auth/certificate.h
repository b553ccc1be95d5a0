#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace fleetloc::server {

// As PEM text.
struct Certificate {
  std::string chain;
  std::string key;
};

// Writes a self-signed certificate for `hosts` and the loopback names, and its key. A certificate
// that is there already is kept, since robots trust it; it is an error if it lacks one of `hosts`.
absl::Status EnsureCertificate(const std::filesystem::path& folder,
                               const std::vector<std::string>& hosts);

// Checks that the key belongs to the certificate, and that the certificate has not expired.
absl::StatusOr<Certificate> ReadCertificate(const std::filesystem::path& folder);

}  // namespace fleetloc::server
