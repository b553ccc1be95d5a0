#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "tests/formats/circle_drive.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

using test::McapFile;
using test::Ros1Bag;
using test::RosMessages;

std::string SqliteBytes(const RosMessages& messages) {
  const TempFolder folder;
  test::WriteSqliteBag(folder / "bag.db3", messages);
  return test::Slurp(folder / "bag.db3");
}

std::map<std::string, std::string> EveryContainer(const RosMessages& messages) {
  return {{"ROS 1", Ros1Bag(messages)},
          {"ROS 1 bz2", Ros1Bag(messages, "bz2")},
          {"ROS 1 lz4", Ros1Bag(messages, "lz4")},
          {"MCAP", McapFile(messages)},
          {"MCAP lz4", McapFile(messages, "lz4")},
          {"MCAP zstd", McapFile(messages, "zstd")},
          {"MCAP big-endian", McapFile(messages, "", test::Wire::kBigEndianCdr)},
          {"MCAP of ROS 1", McapFile(messages, "", test::Wire::kRos1)},
          {"sqlite3", SqliteBytes(messages)}};
}

std::map<std::string, std::string> FilesIn(const TempFolder& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    files[entry.path()] = test::Slurp(entry.path());
  }
  return files;
}

TEST(BagContainerTest, AllGiveTheSameUpdates) {
  RosMessages messages = CircleDrive(12);
  // Larger than one block of any of the compressors.
  messages.insert(messages.begin() + 70,
                  {"/camera", messages[70].arrival_s,
                   test::RosOther{"sensor_msgs/msg/Image", std::string(300000, 'x')}});
  const std::vector<std::string> expected = ReadContent(Ros1Bag(CircleDrive(12))).requests;
  ASSERT_EQ(expected.size(), 60);

  std::map<std::string, std::string> bags = EveryContainer(messages);
  bags["MCAP compressed as a file"] = test::Compress(bags["MCAP"], "zstd");
  bags["sqlite3 compressed as a file"] = test::Compress(bags["sqlite3"], "zstd");
  for (test::RosMessage& message : messages) {
    message.content = test::RosOther{TypeOf(message, test::Wire::kCdr),
                                     test::Compress(Serialize(message, test::Wire::kCdr), "zstd")};
  }
  bags["sqlite3 compressed by message"] = SqliteBytes(messages);
  for (const auto& [name, bytes] : bags) {
    const Reading log = ReadContent(bytes);
    EXPECT_TRUE(log.requests == expected) << name;
    EXPECT_EQ(log.error + log.notes, "") << name;
  }
}

TEST(BagContainerTest, ReplaysUpToACutAndSaysSo) {
  const std::vector<std::string> whole = ReadContent(Ros1Bag(CircleDrive(20))).requests;
  for (const auto& [name, bytes] : EveryContainer(CircleDrive(20))) {
    for (const double share : {0.5, 0.613, 0.77, 0.95}) {
      for (const size_t zeros : {0, 5000}) {
        SCOPED_TRACE(absl::StrCat(name, " cut at ", share, " with ", zeros, " zeros"));
        const Reading log =
            ReadContent(bytes.substr(0, bytes.size() * share) + std::string(zeros, '\0'));
        EXPECT_EQ(log.error, "");
        EXPECT_THAT(log.notes, HasSubstr("cut off"));
        ASSERT_GE(log.requests.size(), (share - 0.15) * whole.size());
        // The last scan may have lost the odometry after it. SQLite fills a page from its end, so
        // there the cut takes the earlier rows of the last page, which holds up to six scans.
        const int affected = name == "sqlite3" ? 6 : 1;
        EXPECT_TRUE(std::equal(log.requests.begin(), log.requests.end() - affected, whole.begin()));
      }
    }
  }
}

TEST(BagContainerTest, ReadsTheChunkThatARecorderLeftOpen) {
  for (const char* compression : {"none", "bz2", "lz4"}) {
    const Reading log = ReadContent(Ros1Bag(CircleDrive(5), compression, /*finished=*/false));
    EXPECT_EQ(log.updates.size(), 25) << compression << log.error;
    EXPECT_THAT(log.notes, HasSubstr("cut off"));
  }
}

TEST(BagContainerTest, DoesNotPassDamageOffAsACut) {
  for (std::string bytes : {Ros1Bag(CircleDrive(40)), Ros1Bag(CircleDrive(40), "bz2"),
                            McapFile(CircleDrive(40)), McapFile(CircleDrive(40), "zstd")}) {
    bytes.replace(bytes.size() / 2, 2000, 2000, '\xFF');
    const Reading log = ReadContent(bytes);
    EXPECT_GT(log.updates.size(), 80);
    EXPECT_THAT(log.error, HasSubstr("is damaged before byte"));
  }
}

TEST(BagContainerTest, AnMcapChecksumCatchesDamageThatStillParses) {
  RosMessages messages = CircleDrive(12);
  messages.insert(messages.begin() + 70, {"/camera", messages[70].arrival_s,
                                          test::RosOther{"sensor_msgs/msg/Image", "pixels"}});
  std::string bytes = McapFile(messages);
  ASSERT_EQ(ReadContent(bytes).error, "");
  bytes[bytes.find("pixels")] ^= 1;
  EXPECT_THAT(ReadContent(bytes).error, HasSubstr("a chunk's checksum is wrong"));
}

TEST(BagContainerTest, RefusesARecordPastTheLimitFromItsLengthAlone) {
  const std::string huge = "\xFF\xFF\xFF\x7F";
  EXPECT_THAT(ReadContent("#ROSBAG V2.0\n" + huge + "more").error, HasSubstr("limit of 16 MiB"));
  EXPECT_THAT(ReadContent("\x89MCAP0\r\n\x04" + huge + huge + "more").error,
              HasSubstr("limit of 16 MiB"));
}

TEST(BagContainerTest, ReadsAWriteAheadLogAndChangesNothing) {
  for (const bool killed : {false, true}) {
    const TempFolder folder;
    test::WriteSqliteBag(folder / "50% #1?_0.db3", CircleDrive(5), killed);
    const auto before = FilesIn(folder);
    ASSERT_EQ(before.contains(folder / "50% #1?_0.db3-wal"), killed);
    std::filesystem::permissions(folder.path(), std::filesystem::perms::owner_write,
                                 std::filesystem::perm_options::remove);
    const Reading log = ReadAll(folder.path());
    std::filesystem::permissions(folder.path(), std::filesystem::perms::owner_all);
    EXPECT_EQ(log.updates.size(), 25) << log.error;
    EXPECT_TRUE(FilesIn(folder) == before);
  }
}

// MCAP files with equal shares of the messages.
std::vector<std::string> McapParts(const RosMessages& messages, size_t count) {
  std::vector<std::string> parts;
  parts.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    parts.push_back(McapFile({messages.begin() + messages.size() * i / count,
                              messages.begin() + messages.size() * (i + 1) / count}));
  }
  return parts;
}

TEST(BagContainerTest, ReadsSplitFilesInOrderWithOrWithoutMetadata) {
  const RosMessages messages = CircleDrive(12);
  const std::vector<std::string> expected = ReadContent(McapFile(messages)).requests;
  const TempFolder folder;
  std::string metadata = "rosbag2_bagfile_information:\n  relative_file_paths:\n";
  const std::vector<std::string> parts = McapParts(messages, 12);
  for (size_t i = 0; i < parts.size(); ++i) {
    folder.Write(absl::StrCat("run_", i, ".mcap"), parts[i]);
    absl::StrAppend(&metadata, "    - run/run_", i, ".mcap\n");
  }
  const Reading without = ReadAll(folder.path());
  EXPECT_TRUE(without.requests == expected) << without.error;
  EXPECT_THAT(without.notes, HasSubstr("no usable metadata.yaml"));

  folder.Write("unrelated.bag", "");
  EXPECT_THAT(ReadAll(folder.path()).error,
              HasSubstr("not the consecutive parts of one recording"));
  EXPECT_TRUE(ReadAll(folder.Write("metadata.yaml", metadata)).requests == expected);
  EXPECT_EQ(ReadAll(folder.path()).notes, "");

  EXPECT_EQ(ReadAll(folder / "run_0.mcap").updates.size(), 5);
  std::filesystem::remove(folder / "run_3.mcap");
  EXPECT_THAT(ReadAll(folder.path()).error, HasSubstr("lacks \"run_3.mcap\""));
}

TEST(BagContainerTest, OrdersPartsByACounterThatComesFirst) {
  const RosMessages messages = CircleDrive(12);
  const TempFolder folder;
  int counter = 0;
  for (const std::string& part : McapParts(messages, 12)) {
    // The seconds at the end count down, and so look like the numbers of parts.
    folder.Write(
        absl::StrCat(counter, "_run2_2026_06_01-10_", 10 + counter, "_", 40 - counter, ".mcap"),
        part);
    ++counter;
  }
  const Reading reading = ReadAll(folder.path());
  EXPECT_TRUE(reading.requests == ReadContent(McapFile(messages)).requests) << reading.error;

  folder.Write("12_run3_2026_06_01-10_22_28.mcap", "");
  EXPECT_THAT(ReadAll(folder.path()).error, HasSubstr("not the consecutive parts"));
}

TEST(BagContainerTest, ReadsThePartThatTheRecorderDiedCompressing) {
  const RosMessages messages = CircleDrive(12);
  const std::vector<std::string> parts = McapParts(messages, 3);
  const TempFolder folder;
  folder.Write("run_0.mcap.zstd", test::Compress(parts[0], "zstd"));
  folder.Write("run_1.mcap.zstd", test::Compress(parts[1], "zstd").substr(0, 200));
  folder.Write("run_1.mcap", parts[1]);
  folder.Write("run_2.mcap", parts[2]);
  const Reading reading = ReadAll(folder.path());
  EXPECT_TRUE(reading.requests == ReadContent(McapFile(messages)).requests) << reading.error;
  EXPECT_THAT(reading.notes, HasSubstr("skipped \"run_1.mcap.zstd\""));
}

TEST(BagContainerTest, NeedsNoMoreMemoryAtTenTimesTheLength) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  const TempFolder folder;
  for (const std::string& bytes : {Ros1Bag(CircleDrive(500)), McapFile(CircleDrive(500))}) {
    const auto log = Must(OpenLog(folder.Write("bag", bytes)));
    v1::RecordedRequest request;
    size_t early_bytes = 0;
    size_t most_bytes = 0;
    for (int scans = 0; Must(log->Next(request)); ++scans) {
      most_bytes = std::max(most_bytes, heap_bytes());
      if (scans == 250) early_bytes = most_bytes;
    }
    EXPECT_LT(most_bytes, early_bytes + 150'000);
  }
}

TEST(BagContainerTest, ReadsTopicsThatWereWrittenOneAfterAnother) {
  const RosMessages messages = CircleDrive(30);
  const std::vector<std::string> expected = ReadContent(Ros1Bag(messages)).requests;
  for (const char* first : {"/scan", "/tf"}) {
    const auto is_first = [&](const test::RosMessage& message) { return message.topic == first; };
    RosMessages in_turn;
    std::ranges::copy_if(messages, std::back_inserter(in_turn), is_first);
    std::ranges::remove_copy_if(messages, std::back_inserter(in_turn), is_first);
    EXPECT_TRUE(ReadContent(Ros1Bag(in_turn)).requests == expected) << first;
  }
}

}  // namespace
}  // namespace fleetloc::formats
