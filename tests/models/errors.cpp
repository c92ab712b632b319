// What an adapter does when a QP goes to ERR, and Soft-RoCE and siw do not.
#include "state.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

namespace model {
namespace {

using namespace std::chrono_literals;

constexpr auto last_wqe_delay = 2ms;

/// The held completions appear when the program reads the event, so that a slow machine cannot
/// hide their loss. A program that never reads it gets them after this long.
constexpr auto longest_hold = 500ms;

/// Nothing tells user space that one of these drivers has stopped a QP, so a thread looks.
void monitor()
{
    for (Clock::duration spent{};;) {
        std::this_thread::sleep_for(10ms + 20 * spent);
        const Lock held = lock();
        if (state().qps.empty()) {
            state().is_monitored = false;
            return;
        }
        const Clock::time_point start = Clock::now();
        look_for_errors();
        for (auto& [key, qp] : state().qps) {
            if (!qp.is_abandoned && qp.held_until && *qp.held_until < start) release_receives(qp);
        }
        spent = std::min<Clock::duration>(Clock::now() - start, 20ms);
    }
}

/// Soft-RoCE raises no event for a peer's request that it refuses. But with no request of the QP's
/// own to blame, and the port up, nothing else makes it stop.
bool has_refused_peer(const Qp& qp)
{
    const auto is_pending = [](Serial serial) { return state().requests.at(serial).is_signalled; };
    ibv_port_attr port{};
    return !is_iwarp() && !qp.was_stopped && !qp.has_cause &&
           std::ranges::none_of(qp.sends, is_pending) &&
           ibv_query_port(qp.handle->context, 1, &port) == 0 && port.state == IBV_PORT_ACTIVE;
}

void raise_for(const Qp& qp, ibv_event_type type, Clock::duration delay = {})
{
    state().contexts.at(qp.handle->context).events.raise({{.qp = qp.handle}, type}, delay);
}

/// A failed completion signals a CQ as a solicited one does. K rxe/rxe_cq.c rxe_cq_post() does not.
void report_flush(const Qp& qp)
{
    collect(qp);
    notify(qp.handle->send_cq, qp);
    notify(qp.handle->recv_cq, qp);
}

} // namespace

void start_monitor()
{
    if (std::exchange(state().is_monitored, true)) return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // The program's signals are not for this thread.
    std::thread{monitor}.detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void look_for_error(Qp& qp)
{
    if (qp.is_in_error || qp.is_abandoned) return;
    // The query would change ibv_qp::state, which a program and a provider may look at.
    const ibv_qp_state known = qp.handle->state;
    ibv_qp_attr found{};
    ibv_qp_init_attr created{};
    const int error = REAL(ibv_query_qp)(qp.handle, &found, IBV_QP_STATE, &created);
    qp.handle->state = known;
    if (error == 0 && found.qp_state == IBV_QPS_ERR) on_error(qp);
}

void look_for_errors()
{
    for (auto& [key, qp] : state().qps) {
        if (qp.is_abandoned) continue;
        // The flush is a task of its own underneath, and may come after the state.
        qp.is_in_error ? report_flush(qp) : look_for_error(qp);
    }
}

void on_error(Qp& qp)
{
    if (std::exchange(qp.is_in_error, true)) return;
    const bool is_late = qp.handle->srq != nullptr && driver().last_wqe == LastWqe::later;
    if (is_late) qp.held_until = Clock::now() + longest_hold;
    report_flush(qp);

    if (has_refused_peer(qp)) raise_for(qp, IBV_EVENT_QP_ACCESS_ERR);
    if (qp.handle->srq != nullptr)
        raise_for(qp, IBV_EVENT_QP_LAST_WQE_REACHED, is_late ? last_wqe_delay : 0ms);
}

void release_receives(Qp& qp)
{
    if (std::exchange(qp.held_until, std::nullopt)) notify(qp.handle->recv_cq, qp);
}

/// The software drivers report a bad local key, or a receive that is too short, as something
/// vaguer.
ibv_wc_status true_status(const Qp& qp, const Request& request, ibv_wc_status reported)
{
    const bool is_first = !qp.has_cause && !qp.was_stopped && !request.is_receive;
    const bool is_vague =
        reported == IBV_WC_LOC_QP_OP_ERR ||
        (is_iwarp() ? reported == IBV_WC_GENERAL_ERR : reported == IBV_WC_WR_FLUSH_ERR && is_first);
    if (!is_vague) return reported;

    const bool is_shared = request.queue == qp.handle->srq;
    if (!has_good_keys(request, is_shared ? qp.handle->srq->pd : qp.handle->pd))
        return IBV_WC_LOC_PROT_ERR;
    if (reported != IBV_WC_LOC_QP_OP_ERR) return reported;
    // With good keys, siw has failed to hand the request to TCP.
    if (is_iwarp()) return IBV_WC_WR_FLUSH_ERR;
    return request.is_receive ? IBV_WC_LOC_LEN_ERR : reported;
}

} // namespace model
