#pragma once

#include <string>

#include "tests/bag_writer/ros_messages.h"

// Bags for tests, without indexes. They need a little-endian machine.
namespace fleetloc::test {

// `method` is "bz2", "lz4" or "zstd". Any other leaves the bytes as they are.
std::string Compress(const std::string& bytes, const std::string& method);

// A chunk holds 50 messages. `finished` false leaves the file as a recorder does while it runs.
std::string Ros1Bag(const RosMessages& messages, const std::string& compression = "none",
                    bool finished = true);
std::string McapFile(const RosMessages& messages, const std::string& compression = "",
                     Wire wire = Wire::kCdr);

// `killed` leaves the messages in the write-ahead log, as a recorder that was killed does.
void WriteSqliteBag(const std::string& path, const RosMessages& messages, bool killed = false);

}  // namespace fleetloc::test
