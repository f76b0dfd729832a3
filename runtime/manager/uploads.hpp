#pragma once

#include "runtime/manager/upload_space.hpp"
#include "runtime/os/digest.hpp"
#include "runtime/store/inputs.hpp"
#include "schema/client.capnp.h"

namespace heddle {

// The manager's copies of shipped files, by user and digest, so that each is uploaded once. A
// submission holds its files by hard links among the inputs, so these may be dropped at any time.
class Uploads {
public:
  // A file that is arriving on one connection.
  struct Partial {
    explicit Partial(Path draftPath) : draft(std::move(draftPath)) {}
    Partial(const Partial&) = delete;
    Partial& operator=(const Partial&) = delete;
    ~Partial() noexcept;

    Path draft;  // Opened for each part, so that a connection costs one descriptor.
    Path target;
    uint64_t bytes = 0;
    Digest digest;
  };

  Uploads(const Path& managerFolder, const Inputs& inputs);

  // Returns how much of the file is here. Throws Error.
  uint64_t receive(const std::string& user, wire::UploadFile::Reader part,
                   std::unique_ptr<Partial>& partial);
  // Part of a batch's lines, for the submission of this name. Throws Error.
  void receiveLines(const std::string& user, const std::string& submission,
                    wire::Upload::Reader part);
  UploadSpace& space() { return space_; }
  void trim() { space_.trim(); }

  // An upload that no submission will take. Its copy goes too, unless another is using that.
  void drop(const std::string& input) const;
  // While a connection holds a submission, named as by keys::input, its uploads are not abandoned.
  void hold(const std::string& submission) { held_.insert(submission); }
  void release(const std::string& submission) { held_.erase(held_.find(submission)); }
  void dropUnlessHeld(const std::string& submission) const;
  // Drops those that were not held at the last call either. No clock can hasten that.
  void dropAbandoned();

  // So that the next submission uploads this input afresh.
  void forget(const Path& input) const;

private:
  void append(const std::string& user, wire::UploadFile::Reader part, Partial& partial);

  Path folder_;
  const Inputs& inputs_;
  UploadSpace space_{folder_, inputs_};
  uint64_t bytesSinceTrim_ = 0;
  std::multiset<std::string> held_;
  std::set<std::string> abandoned_;
};

}  // namespace heddle
