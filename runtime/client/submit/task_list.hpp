#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/client/submission.hpp"

// The ways of saying what a batch's tasks are.
namespace heddle {

struct TaskList {
  enum class Form : uint8_t {
    kGiven,  // The submission has them.
    kArray,  // Like "1,3,7-9" or "1-9:4%2".
    kLines,  // One for each line that is not blank, which loses only its end and a byte order mark.
    kRows,   // One for each row of a table that is not empty.
  };

  Form form = Form::kGiven;
  std::string_view text{};
  std::string name{};         // Of the file or field, for messages.
  bool filesAreHere = false;  // Lines and values may name files on this machine.
};

// Gives a submission its tasks, and checks its command and output files against each of them. The
// command line, the HTTP API and the SDK all submit through this. Afterwards `batch.lines` holds
// lines and rows as they are stored. Throws Error, as for an input that would become code in a
// script.
void setTasks(Submission& submission, const TaskList& list);

// False if the submission has no inputs and no output files, so that `setTasks` with the tasks that
// it has would neither change nor refuse it.
bool needsTasksSet(const Submission& submission);

// Sets the numbers and, after a %, how many run at once. Throws Error.
void parseArray(std::string_view list, Submission::Batch& batch);

// Adds a line, or an encoded row, to a batch's input as it is stored. Positions count from zero.
void appendTaskInput(std::string& stored, uint32_t position, std::string_view input,
                     uint32_t lineNumber);

}  // namespace heddle
