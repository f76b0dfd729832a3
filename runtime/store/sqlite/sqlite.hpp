#pragma once

#include <memory>
#include <optional>

#include <kj/common.h>
#include <sqlite3.h>

#include "runtime/os/files.hpp"

namespace heddle {

// A thin handle on one SQLite file, whose errors name it.
class Sqlite {
public:
  class Statement {
  public:
    Statement(const Sqlite& owner, const char* sql);

    // Binds the parameters and rewinds. Text is bound as a blob, and must outlive the rows.
    template <class... Values>
    Statement& with(const Values&... values) {
      rewind();
      int index = 0;
      (bind(++index, values), ...);
      return *this;
    }

    // True while there is a row.
    bool step();
    // What `read` makes of the first row. The statement then holds no moment of the file open.
    template <class Read>
    auto firstRow(const Read& read) {
      const auto close = kj::defer([this] { rewind(); });
      return step() ? std::optional(read()) : std::nullopt;
    }
    void rewind() { sqlite3_reset(handle_.get()); }
    [[nodiscard]] int64_t integer(int column) const {
      return sqlite3_column_int64(handle_.get(), column);
    }
    [[nodiscard]] std::string_view bytes(int column) const;

  private:
    void bind(int index, int64_t value);
    void bind(int index, std::string_view value);

    const Sqlite& owner_;
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, sqlite3_finalize};
  };

  Sqlite(Path file, int flags);

  void run(const std::string& sql) const;
  [[nodiscard]] int64_t integer(const char* sql) const;
  void copyTo(const Path& file) const;
  [[nodiscard]] const Path& file() const { return file_; }

  // Each commit then leaves the length of the log there, and SQLite makes no checkpoints by itself.
  void countLoggedPagesIn(int* pages) const;
  // Waits for nobody. True if all of the log is then in the file.
  [[nodiscard]] bool checkpoint() const;

  // Commits if `work` returns, and rolls back if it throws.
  template <class Work>
  void transact(const Work& work) const {
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

private:
  void require(int code) const;

  Path file_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

}  // namespace heddle
