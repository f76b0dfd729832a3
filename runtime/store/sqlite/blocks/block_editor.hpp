#pragma once

#include "runtime/store/sqlite/blocks/block_rows.hpp"
#include "runtime/store/sqlite/blocks/edits.hpp"

namespace heddle::blocks {

// Carries out `edits`, which are as `netEdits` leaves them, and writes each block about once. Call
// it in a transaction.
void applyEdits(BlockRows& rows, std::span<const Edit> edits);

// Whether a key is of the history, which a manager can do without.
bool isHistory(std::string_view key);

}  // namespace heddle::blocks
