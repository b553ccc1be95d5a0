#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "server/store/store.h"

namespace fleetloc::server {
namespace {

// "floc", which tells this database from another program's.
constexpr int kApplicationId = 0x666C6F63;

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
  explicit SqliteStore(std::string path) : path_(std::move(path)) {}
  ~SqliteStore() override { sqlite3_close(database_); }

  absl::Status Open() {
    FLEETLOC_RETURN_IF_ERROR(Check(sqlite3_open(path_.c_str(), &database_)));
    sqlite3_busy_timeout(database_, 5000);
    FLEETLOC_ASSIGN_OR_RETURN(const bool is_new, Inspect());
    // A server can restart on a full disk if it need not write, and finds the log's index file
    // still there. The limit empties the log when it closes, and shrinks it after a large map.
    int keep_files = 1;
    sqlite3_file_control(database_, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_files);
    FLEETLOC_RETURN_IF_ERROR(Execute("PRAGMA journal_size_limit = 8000000"));
    if (!is_new) return absl::OkStatus();
    std::string schema = "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;";
    for (const Table table : {Table::kMaps, Table::kRetiredMaps, Table::kSessions}) {
      absl::StrAppend(&schema, "CREATE TABLE IF NOT EXISTS ", NameOf(table),
                      " (key BLOB PRIMARY KEY, generation INTEGER, summary BLOB, body BLOB);");
    }
    absl::StrAppend(&schema, "PRAGMA application_id = ", kApplicationId,
                    "; PRAGMA user_version = ", kStoreFormatVersion, "; COMMIT");
    return Execute(schema);
  }

  absl::StatusOr<Row> Get(Table table, const std::string& key) override {
    const std::lock_guard lock(mutex_);
    Statement select = Prepare("SELECT generation, summary, body FROM $0 WHERE key = ?", table);
    Row row{.key = key};
    if (select.Bind(key).Step()) row = {key, select.Integer(0), select.Bytes(1), select.Bytes(2)};
    FLEETLOC_RETURN_IF_ERROR(Check(select.result()));
    return row;
  }

  absl::StatusOr<std::vector<Row>> List(Table table) override {
    const std::lock_guard lock(mutex_);
    Statement select = Prepare("SELECT key, generation, summary FROM $0", table);
    std::vector<Row> rows;
    while (select.Step()) rows.push_back({select.Bytes(0), select.Integer(1), select.Bytes(2)});
    FLEETLOC_RETURN_IF_ERROR(Check(select.result()));
    return rows;
  }

  absl::StatusOr<std::vector<bool>> Commit(Table table, std::span<const Write> writes,
                                           Durability durability) override {
    const std::lock_guard lock(mutex_);
    const absl::Cleanup roll_back = [this] {
      if (!sqlite3_get_autocommit(database_)) Execute("ROLLBACK").IgnoreError();
    };
    FLEETLOC_RETURN_IF_ERROR(SetDurability(durability));
    FLEETLOC_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
    Statement upsert = Prepare(
        "INSERT INTO $0 SELECT ?1, ?2, ?3, ?4 "
        "WHERE coalesce((SELECT generation FROM $0 WHERE key = ?1), 0) IN (?2, ?5) "
        "ON CONFLICT DO UPDATE SET generation = ?2, summary = ?3, body = ?4",
        table);
    std::vector<bool> written;
    for (const auto& [row, replaces] : writes) {
      upsert.Bind(row.key, row.generation, row.summary, row.body, replaces).Step();
      FLEETLOC_RETURN_IF_ERROR(Check(upsert.result()));
      written.push_back(sqlite3_changes(database_) > 0);
    }
    FLEETLOC_RETURN_IF_ERROR(Execute("COMMIT"));
    return written;
  }

  absl::StatusOr<bool> Delete(Table table, const std::string& key) override {
    const std::lock_guard lock(mutex_);
    FLEETLOC_RETURN_IF_ERROR(SetDurability(Durability::kSurvivesPowerCut));
    Statement remove = Prepare("DELETE FROM $0 WHERE key = ?", table);
    remove.Bind(key).Step();
    FLEETLOC_RETURN_IF_ERROR(Check(remove.result()));
    return sqlite3_changes(database_) > 0;
  }

 private:
  // Tells whether the database is new. It only reads, so a file that is refused stays as it was.
  absl::StatusOr<bool> Inspect() {
    Statement header(database_,
                     "SELECT application_id, user_version, quick_check, "
                     "(SELECT count(*) FROM sqlite_schema) "
                     "FROM pragma_application_id, pragma_user_version, pragma_quick_check");
    header.Step();
    FLEETLOC_RETURN_IF_ERROR(Check(header.result()));
    if (header.Bytes(2) != "ok") return Check(SQLITE_CORRUPT);
    if (header.Integer(3) == 0) return true;
    if (header.Integer(0) != kApplicationId) {
      return absl::FailedPreconditionError(absl::StrCat(path_, " is another program's database"));
    }
    if (header.Integer(1) != kStoreFormatVersion) {
      return absl::FailedPreconditionError(
          absl::StrCat(path_, " has format version ", header.Integer(1),
                       "; this server reads version ", kStoreFormatVersion));
    }
    return false;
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
      return absl::DataLossError(message + "; restore it from a backup, or move it away");
    }
    return absl::UnavailableError(message);
  }

  const std::string path_;
  std::mutex mutex_;
  sqlite3* database_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder) {
  std::string path = folder;
  if (folder != ":memory:") {
    std::error_code error;
    // Where robots have been is nobody else's business.
    if (std::filesystem::create_directories(folder, error)) {
      std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
    }
    if (error) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot create the state folder ", folder, ": ", error.message()));
    }
    path = std::filesystem::absolute(folder) / "fleetloc.db";
  }
  auto store = std::make_unique<SqliteStore>(path);
  FLEETLOC_RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace fleetloc::server
