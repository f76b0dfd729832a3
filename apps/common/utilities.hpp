#pragma once

// General helpers that Heddle's programs share with its runtime: formatted errors, text, units,
// files, processes and an event loop. None of them talks to a cluster.

#include "actors/model/error.hpp"
#include "actors/model/text.hpp"
#include "runtime/config/home.hpp"
#include "runtime/config/units.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/net/sockets.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
