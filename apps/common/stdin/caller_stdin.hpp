#pragma once

#include <memory>
#include <optional>

#include "runtime/os/files.hpp"
#include "schema/model.capnp.h"

namespace heddle {

// This program's stdin, of which only what a task has read is taken. The rest stays for whoever
// reads next, such as the loop in `while read x; do heddle run ...; done < list`.
class CallerStdin {
public:
  struct Part {
    std::string bytes;
    bool last = false;
  };

  // Null if there is nothing to read. Call before opening any file, in case stdin is closed.
  static std::unique_ptr<CallerStdin> open();
  virtual ~CallerStdin() noexcept(false) = default;

  [[nodiscard]] virtual wire::StdinSource source() const { return wire::StdinSource::STREAM; }

  // What follows `offset`, or nothing if that has yet to arrive. A terminal cannot be looked into,
  // and so is read only if `demanded`. Throws Error if the bytes cannot be had again.
  virtual std::optional<Part> look(uint64_t offset, bool demanded) = 0;

  // The task has read so many bytes in all.
  virtual void take(uint64_t total) = 0;

  // Another run of the task is about to read from the start.
  virtual void repeat() {}
};

}  // namespace heddle
