#include "runtime/store/sqlite/sqlite.hpp"

#include "actors/model/error.hpp"

namespace heddle {

Sqlite::Sqlite(Path file, int flags) : file_(std::move(file)) {
  constexpr int kBusyMs = 10'000;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(file_.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  require(code);
  sqlite3_busy_timeout(handle, kBusyMs);
}

void Sqlite::run(const std::string& sql) const {
  require(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

int64_t Sqlite::integer(const char* sql) const {
  Statement query(*this, sql);
  return query.step() ? query.integer(0) : 0;
}

void Sqlite::copyTo(const Path& file) const {
  openFile(file, O_WRONLY | O_CREAT | O_TRUNC);  // So that it is never readable by others.
  const std::string name = file;
  Statement(*this, "VACUUM INTO CAST(? AS TEXT)").with(name).step();
}

void Sqlite::countLoggedPagesIn(int* pages) const {
  const auto note = [](void* count, sqlite3* /*handle*/, const char* /*name*/, int logged) {
    *static_cast<int*>(count) = logged;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(handle_.get(), pages != nullptr ? +note : nullptr, pages);
}

bool Sqlite::checkpoint() const {
  int logged = 0;
  int copied = 0;
  return sqlite3_wal_checkpoint_v2(handle_.get(), nullptr, SQLITE_CHECKPOINT_PASSIVE, &logged,
                                   &copied) == SQLITE_OK &&
         copied == logged;
}

void Sqlite::require(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_FULL:
      throw Error("the disk that holds {} is full; free some space", file_.string());
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      throw Error("{} is damaged ({}); restore a backup with 'heddle admin restore'",
                  file_.string(), sqlite3_errmsg(handle_.get()));
    default:
      throw Error("cannot use {}: {}; check the disk and the file's permissions", file_.string(),
                  sqlite3_errmsg(handle_.get()));
  }
}

Sqlite::Statement::Statement(const Sqlite& owner, const char* sql) : owner_(owner) {
  sqlite3_stmt* handle = nullptr;
  owner_.require(sqlite3_prepare_v2(owner_.handle_.get(), sql, -1, &handle, nullptr));
  handle_.reset(handle);
}

bool Sqlite::Statement::step() {
  const int code = sqlite3_step(handle_.get());
  owner_.require(code);
  return code == SQLITE_ROW;
}

std::string_view Sqlite::Statement::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Sqlite::Statement::bind(int index, int64_t value) {
  owner_.require(sqlite3_bind_int64(handle_.get(), index, value));
}

void Sqlite::Statement::bind(int index, std::string_view value) {
  owner_.require(
      sqlite3_bind_blob64(handle_.get(), index, value.data(), value.size(), SQLITE_STATIC));
}

}  // namespace heddle
