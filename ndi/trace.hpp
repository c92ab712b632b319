#pragma once

#include <cep/ladder.hpp>
#include <ndi/address.hpp>
#include <ndi/error.hpp>

#include <functional>

namespace ndcm::ndi {

/// How much a trace entry matters to an operator, the least first.
enum class TraceLevel : std::uint8_t { debug, info, warning, error };

/// What a trace entry reports. Each has the level that is named beside it. Later releases may add
/// codes, and change the text of an entry.
enum class TraceCode : std::uint8_t {
    message_sent,      ///< debug: a REQ, a REP or the like.
    message_received,  ///< debug
    qp_moved,          ///< debug: with the attributes.
    path,              ///< debug: the device, port, GID and MTU, and whether faults are injected.
    established,       ///< info: with the depths.
    closed,            ///< info: by a disconnect, or by our own reject or close().
    refused,           ///< warning: as Listener::on_refusal().
    handshake_failed,  ///< warning: a connect or an accept.
    connection_failed, ///< error: after it was established.
    entries_lost,      ///< warning: 16,384 entries were waiting for the tracer.
};

/// The enumerator's name.
[[nodiscard]] std::string_view name(TraceLevel level);
/// @copydoc name(TraceLevel)
[[nodiscard]] std::string_view name(TraceCode code);

/// One step of a connection: a message, a QP move, what was asked and granted, or its end.
struct TraceEvent {
    cep::Rung rung;        ///< `rung.text` says what happened, in one line of printable text.
                           ///< cep::draw() makes a line of a ladder from it.
    bool received = false; ///< For a message: whether we received it, rather than sent it.
    Address local;         ///< Our end of the connection.
    Address peer;          ///< The other.
    TraceLevel level = TraceLevel::debug; ///< That of its code.
    TraceCode code = TraceCode::path;     ///< For programs, which should not read the text.
    error_code error{};                   ///< Of a handshake or a connection that failed.
    cep::Time time{};                     ///< When it happened, by the context's clock.
};

/// Gets a context's entries one at a time and in order, under none of ndcm's locks. So it may
/// block, and may call any ndcm object. It must not throw. It runs on a thread that has just made
/// an entry, and so perhaps inside a call of yours, such as Connector::close().
using Tracer = std::function<void(const TraceEvent&)>;

} // namespace ndcm::ndi
