#pragma once

#include <cep/ladder.hpp>
#include <ndi/address.hpp>

#include <functional>

namespace ndcm::ndi {

/// One step of a connection: a message, a QP move, or what was asked and granted.
struct TraceEvent {
    cep::Rung rung;        ///< What happened; cep::draw() makes a line of a ladder from it.
    bool received = false; ///< For a message: whether we received it, rather than sent it.
    Address local;         ///< Our end of the connection.
    Address peer;          ///< The other.
};

/// Runs inside ndcm and under its lock, so it must be quick, must not throw, and must not call
/// any ndcm object.
using Tracer = std::function<void(const TraceEvent&)>;

} // namespace ndcm::ndi
