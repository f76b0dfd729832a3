#pragma once

#include <functional>

#include "actors/model/message.hpp"
#include "runtime/client/submission.hpp"
#include "runtime/client/submit/submitter.hpp"

// What goes to the manager ahead of a submission, under that submission's key.
namespace heddle {

// SOURCE or SOURCE#NAME. Throws Error if a path names no file.
Shipment parseShipment(const std::string& text, bool unpack);

// The file as an AppSpec lists it. A local one is read through, for its digest.
Owned<wire::ShippedFile> describeShipment(const Shipment& file);

// Describes the files, and uploads the local ones that the manager lacks.
std::vector<Owned<wire::ShippedFile>> shipFiles(const std::vector<Shipment>& files,
                                                const std::string& key,
                                                const Submitter::Calls& bulk);

// Gives `send` each of the requests that upload a batch's lines.
void uploadLines(const std::string& key, std::string_view lines,
                 const std::function<void(const Message&)>& send);

}  // namespace heddle
