#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace fleetloc::fuzz {

inline std::string AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// A failure is a finding, just as a crash is.
inline void Require(bool condition) {
  if (!condition) std::abort();
}

// Writes a file in this process's temporary folder, and returns its path.
std::string Save(const std::string& name, const std::string& content);

// Reads a log to its end. Unless it is a recording, which is passed on as it is, each update must
// be finite. `start` is put before the input if that lacks it, to keep the fuzzer on one format.
void ReadLog(const std::string& start, const uint8_t* data, size_t size);

}  // namespace fleetloc::fuzz
