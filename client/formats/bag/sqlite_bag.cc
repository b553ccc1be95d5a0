// ROS 2 bags in rosbag2's sqlite3 storage: a table of topics and a table of messages.

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/bag/bag_file.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

absl::string_view ColumnBytes(const Statement& row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row.get(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(row.get(), column))};
}

bool HasWriteAheadLog(const std::filesystem::path& database) {
  std::error_code error;
  return std::filesystem::file_size(database.native() + "-wal", error) > 0 && !error;
}

class SqliteBag final : public BagFile {
 public:
  SqliteBag(const std::filesystem::path& path, BagRequest request)
      : BagFile(path, std::move(request)) {}

  // `file` is the bag, or its decompressed copy.
  absl::Status Open(const std::filesystem::path& file) {
    // An ordinary reader leaves files beside the database and fails in a read-only folder. So the
    // database is opened as immutable. That would hide a write-ahead log, which holds the last
    // messages of a recorder that was killed; with exclusive locking that locks nothing, SQLite
    // reads the log and keeps its index in memory.
    const bool has_log = HasWriteAheadLog(file);
    const std::string uri =
        absl::StrCat("file://",
                     absl::StrReplaceAll(std::filesystem::absolute(file).native(),
                                         {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}),
                     has_log ? "?vfs=unix-none" : "?immutable=1");
    sqlite3* database = nullptr;
    const int opened =
        sqlite3_open_v2(uri.c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
    database_.reset(database);
    if (opened != SQLITE_OK) return Failure();
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // Without this, SQLite refuses a file that is shorter than its header says.
    sqlite3_db_config(database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, kMaxCloudBytes);
    sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE", nullptr, nullptr, nullptr);

    FLEETLOC_ASSIGN_OR_RETURN(const std::string wanted_ids, ReadTopics());
    FLEETLOC_ASSIGN_OR_RETURN(const Statement last, Prepare("SELECT max(id) FROM messages"));
    if (sqlite3_step(last.get()) == SQLITE_ROW) last_id_ = sqlite3_column_double(last.get(), 0);
    // SQLite gives a blob's length without loading it.
    FLEETLOC_ASSIGN_OR_RETURN(
        messages_,
        Prepare(absl::StrCat(
            "SELECT id, topic_id, timestamp, length(data), iif(length(data) <= ", kMaxCloudBytes,
            ", data, NULL) FROM messages WHERE +topic_id IN (", wanted_ids, ") ORDER BY id")));
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(BagMessage& message) override {
    while (true) {
      const int result = sqlite3_step(messages_.get());
      if (result == SQLITE_CORRUPT) NoteCut();
      if (result == SQLITE_CORRUPT || result == SQLITE_DONE) return false;
      if (result != SQLITE_ROW) return Failure();
      id_ = sqlite3_column_double(messages_.get(), 0);
      message.topic = FindTopic(sqlite3_column_int(messages_.get(), 1)).value_or(nullptr);
      if (message.topic == nullptr) return FileError(path(), "is damaged: a message has no topic");
      message.arrival_s = static_cast<double>(sqlite3_column_int64(messages_.get(), 2)) / 1e9;
      message.data = ColumnBytes(messages_, 4);
      const absl::StatusOr<bool> admitted =
          Admit(*message.topic, sqlite3_column_int64(messages_.get(), 3), message.arrival_s);
      if (!admitted.ok()) return FileError(path(), admitted.status().message());
      if (*admitted) return true;
    }
  }

  double progress() const override {
    return last_id_ > 0 ? std::clamp(id_ / last_id_, 0.0, 1.0) : 0;
  }

 private:
  absl::Status Failure() const {
    return FileError(
        path(), absl::StrCat("cannot be read as a ROS 2 bag: ", sqlite3_errmsg(database_.get())));
  }

  absl::StatusOr<Statement> Prepare(const std::string& sql) const {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      return Failure();
    }
    return Statement(statement, sqlite3_finalize);
  }

  // Returns the numbers of the wanted ones, with commas between.
  absl::StatusOr<std::string> ReadTopics() {
    FLEETLOC_ASSIGN_OR_RETURN(const Statement row, Prepare("SELECT id, name, type FROM topics"));
    std::string wanted_ids;
    int result = 0;
    while ((result = sqlite3_step(row.get())) == SQLITE_ROW) {
      const int id = sqlite3_column_int(row.get(), 0);
      const absl::Status declared =
          Declare(id, Topic(ColumnBytes(row, 1), ColumnBytes(row, 2), Encoding::kCdr));
      if (!declared.ok()) return FileError(path(), declared.message());
      if (*FindTopic(id) != nullptr)
        absl::StrAppend(&wanted_ids, wanted_ids.empty() ? "" : ",", id);
    }
    if (result != SQLITE_DONE) return Failure();
    return wanted_ids;
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  Statement messages_{nullptr, sqlite3_finalize};
  double id_ = 0;
  double last_id_ = 0;
};

// SQLite has to seek, so a bag that rosbag2 compressed as a whole is read from a temporary copy.
absl::Status OpenDecompressed(Input& file, SqliteBag& bag) {
  std::error_code no_folder;
  std::string copy = std::filesystem::temp_directory_path(no_folder) / "fleetloc-bag-XXXXXX";
  const int descriptor = mkstemp(copy.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot create " + copy);
  close(descriptor);
  // SQLite keeps it open, so nothing is left behind however the process ends later.
  const absl::Cleanup remove_copy = [&copy] { unlink(copy.c_str()); };
  std::ofstream out(copy, std::ios::binary);
  while (out && !file.AtEnd()) out << file.Read(file.PeekBuffered().size());
  out.close();
  return out ? bag.Open(copy) : absl::ErrnoToStatus(errno, "cannot write " + copy);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Bag>> OpenSqliteBag(const std::filesystem::path& path, Input& file,
                                                   BagRequest request) {
  auto bag = std::make_unique<SqliteBag>(path, std::move(request));
  FLEETLOC_RETURN_IF_ERROR(file.compressed() ? OpenDecompressed(file, *bag) : bag->Open(path));
  return bag;
}

}  // namespace fleetloc::formats
