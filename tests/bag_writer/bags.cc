#include "tests/bag_writer/bags.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <sqlite3.h>
#include <zstd.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>

namespace fleetloc::test {
namespace {

constexpr size_t kMessagesInChunk = 50;

template <typename Number>
std::string Bytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string Sized(const std::string& bytes) { return Bytes<uint32_t>(bytes.size()) + bytes; }

uint64_t Nanoseconds(double time_s) { return std::llround(time_s * 1e9); }

// Calls `encode` with each message, its topic's number, and whether that topic is new.
using Encoder = std::function<std::string(const RosMessage&, int id, bool is_new)>;
std::vector<std::string> EncodeInChunks(const RosMessages& messages, const Encoder& encode) {
  std::map<std::string, int> ids;
  std::vector<std::string> chunks((messages.size() + kMessagesInChunk - 1) / kMessagesInChunk);
  for (size_t i = 0; i < messages.size(); ++i) {
    const auto [id, is_new] = ids.emplace(messages[i].topic, ids.size() + 1);
    chunks[i / kMessagesInChunk] += encode(messages[i], id->second, is_new);
  }
  return chunks;
}

std::string Ros1Header(char op, const std::vector<std::string>& fields) {
  std::string header = Sized(std::string("op=") + op);
  for (const std::string& field : fields) header += Sized(field);
  return Sized(header);
}

std::string Ros1Records(const RosMessage& message, int id, bool is_new) {
  const std::string connection = "conn=" + Bytes<uint32_t>(id);
  std::string records;
  if (is_new) {
    records =
        Ros1Header(7, {connection, "topic=" + message.topic}) +
        Sized(Sized("topic=" + message.topic) + Sized("type=" + TypeOf(message, Wire::kRos1)));
  }
  const uint64_t time_ns = Nanoseconds(message.arrival_s);
  const std::string time =
      "time=" + Bytes<uint32_t>(time_ns / 1'000'000'000) + Bytes<uint32_t>(time_ns % 1'000'000'000);
  return records + Ros1Header(2, {connection, time}) + Sized(Serialize(message, Wire::kRos1));
}

uint32_t Crc32(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320;
  }
  return ~crc;
}

std::string McapRecord(char opcode, const std::string& content) {
  return opcode + Bytes<uint64_t>(content.size()) + content;
}

std::string McapRecords(const RosMessage& message, int id, bool is_new, Wire wire) {
  const std::string number = Bytes<uint16_t>(id);
  const bool ros1 = wire == Wire::kRos1;
  std::string records;
  if (is_new) {
    records = McapRecord(3, number + Sized(TypeOf(message, wire)) +
                                Sized(ros1 ? "ros1msg" : "ros2msg") + Sized("")) +
              McapRecord(4, number + number + Sized(message.topic) + Sized(ros1 ? "ros1" : "cdr") +
                                Sized(""));
  }
  const std::string time = Bytes(Nanoseconds(message.arrival_s));
  return records +
         McapRecord(5, number + Bytes<uint32_t>(0) + time + time + Serialize(message, wire));
}

std::string SqlBlob(const std::string& bytes) {
  std::string hex = "x'";
  for (const unsigned char byte : bytes)
    hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return hex + "'";
}

std::string SqlInserts(const RosMessage& message, int id, bool is_new) {
  const std::string number = std::to_string(id);
  std::string sql;
  if (is_new) {
    sql = "INSERT INTO topics VALUES(" + number + ",'" + message.topic + "','" +
          TypeOf(message, Wire::kCdr) + "','cdr','');";
  }
  return sql + "INSERT INTO messages VALUES(NULL," + number + "," +
         std::to_string(Nanoseconds(message.arrival_s)) + "," +
         SqlBlob(Serialize(message, Wire::kCdr)) + ");";
}

}  // namespace

std::string Compress(const std::string& bytes, const std::string& method) {
  std::string packed(2 * bytes.size() + 1000, '\0');
  if (method == "lz4") {
    packed.resize(
        LZ4F_compressFrame(packed.data(), packed.size(), bytes.data(), bytes.size(), nullptr));
  } else if (method == "zstd") {
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  } else if (method == "bz2") {
    unsigned size = packed.size();
    BZ2_bzBuffToBuffCompress(packed.data(), &size, const_cast<char*>(bytes.data()), bytes.size(), 1,
                             0, 0);
    packed.resize(size);
  } else {
    packed = bytes;
  }
  return packed;
}

std::string Ros1Bag(const RosMessages& messages, const std::string& compression, bool finished) {
  const std::vector<std::string> chunks = EncodeInChunks(messages, Ros1Records);
  std::string body;
  for (const std::string& chunk : chunks) {
    const std::string packed = Compress(chunk, compression);
    const bool open = !finished && &chunk == &chunks.back();
    body += Ros1Header(
        5, {"compression=" + compression, "size=" + Bytes<uint32_t>(open ? 0 : chunk.size())});
    body += Bytes<uint32_t>(open ? 0 : packed.size()) + packed;
  }
  const auto start = [](uint64_t index_offset) {
    return "#ROSBAG V2.0\n" + Ros1Header(3, {"index_pos=" + Bytes(index_offset)}) + Sized("  ");
  };
  return start(finished ? start(0).size() + body.size() : 0) + body;
}

std::string McapFile(const RosMessages& messages, const std::string& compression, Wire wire) {
  const std::string magic = "\x89MCAP0\r\n";
  std::string file = magic + McapRecord(1, Sized("ros2") + Sized("test"));
  const auto encode = [wire](const RosMessage& message, int id, bool is_new) {
    return McapRecords(message, id, is_new, wire);
  };
  for (const std::string& chunk : EncodeInChunks(messages, encode)) {
    const std::string packed = Compress(chunk, compression);
    const std::string fields = std::string(16, '\0') + Bytes<uint64_t>(chunk.size()) +
                               Bytes(Crc32(chunk)) + Sized(compression) +
                               Bytes<uint64_t>(packed.size());
    file += McapRecord(6, fields + packed);
  }
  return file + McapRecord(15, Bytes<uint32_t>(0)) + McapRecord(2, std::string(20, '\0')) + magic;
}

void WriteSqliteBag(const std::string& path, const RosMessages& messages, bool killed) {
  std::string sql =
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; BEGIN;"
      "CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,"
      " serialization_format TEXT, offered_qos_profiles TEXT);"
      "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data "
      "BLOB);"
      "CREATE INDEX timestamp_idx ON messages (timestamp ASC);";
  for (const std::string& inserts : EncodeInChunks(messages, SqlInserts)) sql += inserts;
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, killed ? 1 : 0, nullptr);
  sqlite3_wal_autocheckpoint(database, 0);
  const int result = sqlite3_exec(database, (sql + "COMMIT").c_str(), nullptr, nullptr, nullptr);
  sqlite3_close(database);
  if (result != SQLITE_OK) throw std::runtime_error(sqlite3_errstr(result));
}

}  // namespace fleetloc::test
