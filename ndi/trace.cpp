#include <ndi/trace.hpp>

namespace ndcm::ndi {

std::string_view name(TraceLevel level)
{
    switch (level) {
    case TraceLevel::debug: return "debug";
    case TraceLevel::info: return "info";
    case TraceLevel::warning: return "warning";
    case TraceLevel::error: return "error";
    }
    return "?";
}

std::string_view name(TraceCode code)
{
    switch (code) {
    case TraceCode::message_sent: return "message_sent";
    case TraceCode::message_received: return "message_received";
    case TraceCode::qp_moved: return "qp_moved";
    case TraceCode::path: return "path";
    case TraceCode::established: return "established";
    case TraceCode::closed: return "closed";
    case TraceCode::refused: return "refused";
    case TraceCode::handshake_failed: return "handshake_failed";
    case TraceCode::connection_failed: return "connection_failed";
    case TraceCode::entries_lost: return "entries_lost";
    }
    return "?";
}

} // namespace ndcm::ndi
