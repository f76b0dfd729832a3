#include "apps/demandspike/http/pool.hpp"

namespace demandspike {
namespace {

constexpr Time kExpiryPrecision = 5ms;

}  // namespace

void Pool::submit(const Request& request) {
  if (waiting_.size() >= mostWaiting_) {
    giveUpOnOldest();
  }
  waiting_.push_back(request);
}

Time Pool::dispatch(Time now) {
  const Time timeout = shared_.plan.timeout;
  if (now >= nextExpiry_) {
    expireConnections(now);
  }
  while (!waiting_.empty() && waiting_.front().ticket.due + timeout <= now) {
    giveUpOnOldest();
  }
  while (!waiting_.empty() && !idle_.empty()) {
    Connection& connection = *idle_.back();
    idle_.pop_back();
    begin(connection, now);
  }
  while (waiting_.size() > opening_ && !full()) {
    if (!allowance_.take(now)) {
      return allowance_.retryAt(now);
    }
    if (closed_.empty()) {
      closed_.push_back(&connections_.emplace_back(Connection{this}));
    }
    Connection& connection = *closed_.back();
    closed_.pop_back();
    open(connection, now);
  }
  return std::min(nextExpiry_, waiting_.empty() ? kNever : waiting_.front().ticket.due + timeout);
}

void Pool::onEvent(const epoll_event& event) {
  Connection& connection = *static_cast<Connection*>(event.data.ptr);
  try {
    connection.pool->advance(connection);
  } catch (const Fault& fault) {
    connection.pool->fail(connection, fault);
  }
}

void Pool::open(Connection& connection, Time now) {
  connection.state = State::kOpening;
  connection.reused = false;
  connection.reply = {};
  connection.written = 0;
  connection.deadline = now + shared_.plan.timeout;
  nextExpiry_ = std::min(nextExpiry_, connection.deadline);
  opening_ += connection.request ? 0 : 1;
  try {
    connection.socket.emplace(endpoint_, shared_.poller, &connection);
  } catch (const Fault& fault) {
    fail(connection, fault);
  }
}

void Pool::advance(Connection& connection) {
  if (connection.state == State::kBusy) {
    write(connection);
    read(connection);
  } else if (connection.state == State::kIdle) {
    // Anything but TLS's own housekeeping means that the server is done with it.
    if (connection.socket->read(shared_.buffer)) {
      hangUp(connection);
    }
  } else if (connection.state == State::kOpening) {
    establish(connection);
  }
}

void Pool::establish(Connection& connection) {
  const Time began = shared_.clock.now();
  const bool established = connection.socket->establish();
  const Time now = shared_.clock.now();
  allowance_.noteHandshake(began, now);
  if (!established) {
    return;
  }
  ++shared_.meter.at(now).connections;
  if (connection.request) {
    transmit(connection, now);
  } else {
    --opening_;
    allowance_.giveBack();
    makeIdle(connection);
  }
}

void Pool::begin(Connection& connection, Time now) {
  const Request& request = connection.request.emplace(takeOldest());
  ++underWay_;
  ++shared_.meter.at(now).begun;
  noteLag(request, now);
  shared_.requests.write(request.target, request.ticket.number, connection.bytes);
  try {
    transmit(connection, now);
  } catch (const Fault& fault) {
    fail(connection, fault);
  }
}

void Pool::transmit(Connection& connection, Time now) {
  connection.state = State::kBusy;
  connection.written = 0;
  connection.reply =
      Reply(shared_.requests.isHead(connection.request->target), shared_.plan.maxReplyBytes);
  connection.deadline = now + shared_.plan.timeout;
  nextExpiry_ = std::min(nextExpiry_, connection.deadline);
  write(connection);
}

void Pool::write(Connection& connection) {
  for (size_t taken = 1; taken > 0 && connection.written < connection.bytes.size();) {
    taken = connection.socket->write(connection.bytes.from(connection.written));
    connection.written += taken;
  }
}

// One read for each event, so that an endless reply starves no other.
void Pool::read(Connection& connection) {
  while (const auto bytes = connection.socket->read(shared_.buffer)) {
    if (connection.reply.take(*bytes)) {
      complete(connection);
      return;
    }
    if (!connection.socket->hasUnread()) {
      return;
    }
  }
}

void Pool::complete(Connection& connection) {
  const Time now = shared_.clock.now();
  Tally& present = shared_.meter.at(now);
  ++present.answered;
  present.lastAnswer = now;
  shared_.meter.recordLatency(*connection.request, now);
  const unsigned status = connection.reply.status();
  const bool reusable = !shared_.requests.isLast(connection.request->target) &&
                        connection.reply.allowsReuse() &&
                        connection.written == connection.bytes.size();
  conclude(connection, connection.reply.outcome(),
           status < 400 ? std::string() : fmt::format("status {}", status));
  // A closed loop needs all its connections, however quick they are.
  allowance_.noteReply(connection.deadline - shared_.plan.timeout, now,
                       (reusable || connection.reused) && !shared_.plan.shape.closed());
  if (reusable) {
    connection.reused = true;
    makeIdle(connection);
  } else {
    hangUp(connection);
  }
}

void Pool::fail(Connection& connection, const Fault& fault) {
  const bool closed = fault.outcome == Outcome::kClosed;
  const bool replying = connection.reply.bytes() > 0;
  if (connection.request && closed && !replying && connection.reused &&
      shared_.requests.isIdempotent(connection.request->target)) {
    // A server may close an idle connection just as a request sets out. It gets one fresh one.
    ++shared_.meter.at(connection.request->ticket.due).resent;
    open(connection, shared_.clock.now());
    return;
  }
  const bool wantedByOldest =
      connection.state == State::kOpening && !connection.request && !waiting_.empty();
  hangUp(connection);
  if (connection.request) {
    conclude(connection, closed && replying ? Outcome::kTruncated : fault.outcome, fault.what());
  } else if (wantedByOldest) {
    ++shared_.meter.at(shared_.clock.now()).begun;
    shared_.meter.count(takeOldest(), fault.outcome, fault.what());
  }
}

void Pool::conclude(Connection& connection, Outcome outcome, std::string_view cause) {
  Tally& tally = shared_.meter.at(connection.request->ticket.due);
  tally.bytesOut += connection.written;
  tally.bytesIn += connection.reply.bytes();
  shared_.meter.count(*connection.request, outcome, cause);
  connection.request.reset();
  --underWay_;
}

void Pool::hangUp(Connection& connection) {
  if (connection.state == State::kIdle) {
    std::erase(idle_, &connection);
  } else if (connection.state == State::kOpening && !connection.request) {
    --opening_;
    allowance_.giveBack();
  }
  connection.state = State::kClosed;
  connection.socket.reset();
  closed_.push_back(&connection);
}

void Pool::makeIdle(Connection& connection) {
  connection.state = State::kIdle;
  idle_.push_back(&connection);
}

void Pool::expireConnections(Time now) {
  const std::string cause = "no whole reply in " + timeText(shared_.plan.timeout);
  Time earliest = kNever;
  for (Connection& connection : connections_) {
    if (connection.state != State::kOpening && connection.state != State::kBusy) {
      continue;
    }
    if (connection.deadline > now) {
      earliest = std::min(earliest, connection.deadline);
      continue;
    }
    hangUp(connection);
    if (connection.request) {
      shared_.meter.recordLatency(*connection.request, now);  // Or the slowest go unmeasured.
      conclude(connection, Outcome::kTimeout, cause);
    }
  }
  nextExpiry_ = std::max(earliest, now + kExpiryPrecision);
}

void Pool::giveUpOnOldest() {
  const Request request = takeOldest();
  if (idleAt_ < request.ticket.due) {
    ++shared_.meter.at(request.ticket.due).late;
    shared_.meter.count(request, Outcome::kBehind);
  } else if (idleFullAt_ >= request.ticket.due && underWay_ > 0) {
    ++shared_.meter.at(request.ticket.due).held;
    shared_.meter.count(request, Outcome::kBacklog);
  } else {
    shared_.meter.count(request, Outcome::kConnect, "no connection was accepted in time");
  }
}

// Time spent waiting for the server to accept a connection is the server's, and is no lag.
void Pool::noteLag(const Request& request, Time now) {
  const Time due = request.ticket.due;
  if (shared_.plan.shape.closed()) {
    return;
  }
  Tally& tally = shared_.meter.at(due);
  if (idleAt_ < due) {
    tally.worstLag = std::max(tally.worstLag, now - due);
    tally.late += now - due > shared_.plan.maxLag ? 1 : 0;
  } else if (idleFullAt_ >= due && now - due > shared_.plan.maxLag) {
    ++tally.held;
  }
}

void Pool::noteIdle(Time now) {
  if (!waiting_.empty() && !full() && allowance_.resting(now)) {
    return;  // The worker is holding these requests back on purpose.
  }
  idleAt_ = now;
  if (full() && opening_ == 0) {
    idleFullAt_ = now;
  }
}

void Pool::abandonAll() {
  for (Connection& connection : connections_) {
    if (connection.request) {
      hangUp(connection);
      conclude(connection, Outcome::kAbandoned, "unanswered when its worker was stopped");
    }
  }
}

Request Pool::takeOldest() {
  const Request request = waiting_.front();
  waiting_.pop_front();
  return request;
}

Time Pool::oldestDue() const {
  Time oldest = waiting_.empty() ? kNever : waiting_.front().ticket.due;
  for (const Connection& connection : connections_) {
    oldest = connection.request ? std::min(oldest, connection.request->ticket.due) : oldest;
  }
  return oldest;
}

}  // namespace demandspike
