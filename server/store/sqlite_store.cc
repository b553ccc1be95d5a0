#include <dirent.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/mutex.h"
#include "server/store/store.h"

namespace fleetloc::server {
namespace {

// "floc", which tells this database from another program's.
constexpr int kApplicationId = 0x666C6F63;
constexpr int kBusyTimeoutMs = 2000;
constexpr int kLongestLogPages = 1000;
constexpr char kWayOut[] = "; restore it from a backup, or move it away";

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};
// An open folder, whose lock ends with it or with the process.
using FolderLock = std::unique_ptr<DIR, CloseFolder>;

// Binds its arguments by reference. A failure at any point shows in result().
class Statement {
 public:
  Statement(sqlite3* database, const std::string& sql)
      : result_(sqlite3_prepare_v2(database, sql.c_str(), -1, &statement_, nullptr)) {}
  Statement(const Statement&) = delete;
  ~Statement() { sqlite3_finalize(statement_); }

  template <typename... Arguments>
  Statement& Bind(const Arguments&... arguments) {
    sqlite3_reset(statement_);
    int index = 0;
    (BindOne(++index, arguments), ...);
    return *this;
  }

  // Whether there is another row.
  bool Step() {
    if (result_ != SQLITE_OK) return false;
    const int result = sqlite3_step(statement_);
    if (result != SQLITE_ROW && result != SQLITE_DONE) result_ = result;
    return result == SQLITE_ROW;
  }

  int result() const { return result_; }
  int64_t Integer(int column) const { return sqlite3_column_int64(statement_, column); }
  std::string Bytes(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes, bytes + sqlite3_column_bytes(statement_, column)};
  }

 private:
  void BindOne(int index, int64_t value) { sqlite3_bind_int64(statement_, index, value); }
  void BindOne(int index, const std::string& value) {
    sqlite3_bind_blob64(statement_, index, value.data(), value.size(), SQLITE_STATIC);
  }

  sqlite3_stmt* statement_ = nullptr;
  int result_;
};

class SqliteStore final : public Store {
 public:
  explicit SqliteStore(std::string path, FolderLock lock = {})
      : path_(std::move(path)), folder_lock_(std::move(lock)) {}
  ~SqliteStore() override { sqlite3_close(database_); }

  absl::Status Create() {
    const MutexLock lock(mutex_);
    FLEETLOC_RETURN_IF_ERROR(Check(sqlite3_open(path_.c_str(), &database_)));
    return WriteSchema();
  }

  absl::Status Open() {
    const MutexLock lock(mutex_);
    FLEETLOC_RETURN_IF_ERROR(Check(sqlite3_open(path_.c_str(), &database_)));
    sqlite3_busy_timeout(database_, kBusyTimeoutMs);
    FLEETLOC_ASSIGN_OR_RETURN(const int64_t format_version, Inspect());
    if (format_version < kStoreFormatVersion) FLEETLOC_RETURN_IF_ERROR(WriteSchema());
    // A server can restart on a full disk if it need not write, and finds the log's index file
    // still there.
    int keep_files = 1;
    sqlite3_file_control(database_, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_files);
    // This replaces SQLite's own checkpoints. They leave the copied pages in the log, and a log
    // that is then damaged would put old pages over new ones.
    const auto note_length = [](void* is_due, sqlite3*, const char*, int pages) {
      *static_cast<bool*>(is_due) |= pages > kLongestLogPages;
      return SQLITE_OK;
    };
    sqlite3_wal_hook(database_, note_length, &emptying_is_due_);
    // Empties the log on closing.
    return Execute("PRAGMA journal_size_limit = 8000000");
  }

  absl::StatusOr<Row> Get(Table table, const std::string& key) override {
    const MutexLock lock(mutex_);
    Statement select = Prepare("SELECT generation, summary, body FROM $0 WHERE key = ?", table);
    Row row{.key = key};
    if (select.Bind(key).Step()) row = {key, select.Integer(0), select.Bytes(1), select.Bytes(2)};
    FLEETLOC_RETURN_IF_ERROR(Check(select.result()));
    return row;
  }

  absl::StatusOr<std::vector<Row>> List(Table table) override {
    const MutexLock lock(mutex_);
    Statement select =
        Prepare("SELECT key, generation, summary FROM $0 WHERE length(summary) > 0", table);
    std::vector<Row> rows;
    while (select.Step()) rows.push_back({select.Bytes(0), select.Integer(1), select.Bytes(2)});
    FLEETLOC_RETURN_IF_ERROR(Check(select.result()));
    return rows;
  }

  absl::StatusOr<std::vector<bool>> Commit(Table table, std::span<const Write> writes,
                                           Durability durability) override {
    absl::StatusOr<std::vector<bool>> written = CommitToLog(table, writes, durability);
    EmptyLog();
    return written;
  }

  absl::Status Erase(Table table, const Row& row) override {
    const MutexLock lock(mutex_);
    FLEETLOC_RETURN_IF_ERROR(SetDurability(Durability::kSurvivesCrash));
    Statement remove = Prepare("DELETE FROM $0 WHERE key = ? AND generation = ?", table);
    remove.Bind(row.key, row.generation).Step();
    return Check(remove.result());
  }

 private:
  absl::StatusOr<std::vector<bool>> CommitToLog(Table table, std::span<const Write> writes,
                                                Durability durability) {
    const MutexLock lock(mutex_);
    const absl::Cleanup roll_back = [this] {
      if (!sqlite3_get_autocommit(database_)) Execute("ROLLBACK").IgnoreError();
    };
    FLEETLOC_RETURN_IF_ERROR(SetDurability(durability));
    FLEETLOC_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
    Statement upsert = Prepare(
        "INSERT INTO $0 SELECT ?1, ?2, ?3, ?4 "
        "WHERE coalesce((SELECT generation FROM $0 WHERE key = ?1), ?2) IN (?2, ?5) "
        "ON CONFLICT DO UPDATE SET generation = ?2, summary = ?3, body = ?4",
        table);
    std::vector<bool> written;
    for (const auto& [row, replaces] : writes) {
      upsert.Bind(row.key, row.generation, row.summary, row.body, replaces).Step();
      FLEETLOC_RETURN_IF_ERROR(Check(upsert.result()));
      written.push_back(sqlite3_changes(database_) > 0);
    }
    FLEETLOC_RETURN_IF_ERROR(Execute("COMMIT"));
    emptying_is_due_ |= durability == Durability::kSurvivesPowerCut;
    return written;
  }

  // SQLite takes a damaged byte in its log for the log's end, and drops the rest without a word. So
  // what is acknowledged moves on into the database, where damage is noticed. Writers that wait for
  // the mutex meanwhile share one move. If a reader or a full disk is in the way, the next commit
  // tries again.
  void EmptyLog() {
    const MutexLock lock(mutex_);
    if (!emptying_is_due_) return;
    sqlite3_busy_timeout(database_, 0);
    emptying_is_due_ = sqlite3_wal_checkpoint_v2(database_, nullptr, SQLITE_CHECKPOINT_TRUNCATE,
                                                 nullptr, nullptr) != SQLITE_OK;
    sqlite3_busy_timeout(database_, kBusyTimeoutMs);
  }

  absl::Status WriteSchema() {
    std::string schema = "BEGIN IMMEDIATE;";
    for (const Table table :
         {Table::kMaps, Table::kRetiredMaps, Table::kSessions, Table::kEvidence}) {
      absl::StrAppend(&schema, "CREATE TABLE IF NOT EXISTS ", NameOf(table),
                      " (key BLOB PRIMARY KEY, generation INTEGER, summary BLOB, body BLOB);");
    }
    absl::StrAppend(&schema, "PRAGMA application_id = ", kApplicationId,
                    "; PRAGMA user_version = ", kStoreFormatVersion,
                    "; COMMIT; PRAGMA journal_mode = WAL");
    return Execute(schema);
  }

  // Returns the format version. It only reads, so a file that is refused stays as it was.
  absl::StatusOr<int64_t> Inspect() {
    Statement header(database_,
                     "SELECT application_id, user_version, integrity_check "
                     "FROM pragma_application_id, pragma_user_version, pragma_integrity_check");
    header.Step();
    FLEETLOC_RETURN_IF_ERROR(Check(header.result()));
    if (header.Bytes(2) != "ok") return Check(SQLITE_CORRUPT);
    if (header.Integer(0) != kApplicationId) {
      return absl::FailedPreconditionError(absl::StrCat(path_, " is another program's database"));
    }
    if (header.Integer(1) < 1 || header.Integer(1) > kStoreFormatVersion) {
      return absl::FailedPreconditionError(
          absl::StrCat(path_, " has format version ", header.Integer(1),
                       "; this server reads versions 1 to ", kStoreFormatVersion));
    }
    return header.Integer(1);
  }

  Statement Prepare(absl::string_view sql, Table table) {
    return {database_, absl::Substitute(sql, NameOf(table))};
  }

  absl::Status Execute(const std::string& sql) {
    return Check(sqlite3_exec(database_, sql.c_str(), nullptr, nullptr, nullptr));
  }

  // WAL is set each time too, because a restored backup may have come without it.
  absl::Status SetDurability(Durability durability) {
    return Execute(absl::StrCat("PRAGMA journal_mode = WAL; PRAGMA synchronous = ",
                                durability == Durability::kSurvivesPowerCut ? "FULL" : "NORMAL"));
  }

  absl::Status Check(int result) const {
    if (result == SQLITE_OK) return absl::OkStatus();
    const std::string message = absl::StrCat("store ", path_, ": ", sqlite3_errstr(result));
    if (result == SQLITE_FULL) return absl::ResourceExhaustedError(message);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
      return absl::DataLossError(message + kWayOut);
    }
    return absl::UnavailableError(message);
  }

  const std::string path_;
  const FolderLock folder_lock_;
  // Also keeps one call's statements apart from another's.
  Mutex mutex_;
  sqlite3* database_ = nullptr;
  // At first for what a crash has left in the log.
  bool emptying_is_due_ ABSL_GUARDED_BY(mutex_) = true;
};

// Under another name first, so that a crash cannot leave an empty file that looks like damage.
absl::Status CreateDatabase(const std::string& path, const FolderLock& folder) {
  const std::string draft = path + ".new";
  for (const std::string& stale : {draft, draft + "-journal", path + "-wal", path + "-shm"}) {
    std::remove(stale.c_str());
  }
  FLEETLOC_RETURN_IF_ERROR(SqliteStore(draft).Create());
  if (std::rename(draft.c_str(), path.c_str()) != 0 || fsync(dirfd(folder.get())) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create " + path);
  }
  Log(LogLevel::kInfo, "created an empty store", {{"path", path}});
  return absl::OkStatus();
}

absl::StatusOr<FolderLock> CreateAndLock(const std::string& folder) {
  std::error_code error;
  // Where robots have been is nobody else's business.
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  }
  if (error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot create the state folder ", folder, ": ", error.message()));
  }
  FolderLock lock(opendir(folder.c_str()));
  if (lock && flock(dirfd(lock.get()), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) {
    return absl::ErrnoToStatus(errno, "cannot lock the state folder " + folder);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("another server is using the state folder ", folder,
                   "; give this one a --state of its own, or let both share a --redis"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder) {
  if (folder == ":memory:") {
    auto store = std::make_unique<SqliteStore>(folder);
    FLEETLOC_RETURN_IF_ERROR(store->Create());
    return store;
  }
  FLEETLOC_ASSIGN_OR_RETURN(FolderLock lock, CreateAndLock(folder));
  const std::string path = std::filesystem::absolute(folder) / "fleetloc.db";
  std::error_code error;
  // SQLite would take such a file for a new database, and delete its log. It does so for one byte
  // too.
  if (std::filesystem::file_size(path, error) <= 1) {
    return absl::DataLossError(absl::StrCat("store ", path, ": the file is empty", kWayOut));
  }
  if (error == std::errc::no_such_file_or_directory) {
    FLEETLOC_RETURN_IF_ERROR(CreateDatabase(path, lock));
  }
  auto store = std::make_unique<SqliteStore>(path, std::move(lock));
  FLEETLOC_RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace fleetloc::server
