// Completion queues and their channels.
#include "state.hpp"

#include <algorithm>
#include <array>

namespace model {
namespace {

Qp* owner_of(const ibv_cq* cq, const ibv_wc& entry)
{
    const auto found = state().qps.find({cq->context, entry.qp_num});
    return found != state().qps.end() ? &found->second : nullptr;
}

/// Makes the completion an adapter's, and forgets its request. False if that is forgotten already.
bool translate(Qp& qp, ibv_wc& entry)
{
    const Serial serial = entry.wr_id;
    const auto finished = state().requests.extract(serial);
    if (!finished) return false;
    const Request& request = finished.mapped();
    entry.wr_id = request.id;

    if (entry.status != IBV_WC_SUCCESS) {
        entry.status = true_status(qp, request, entry.status);
        entry.opcode = request.is_receive ? IBV_WC_RECV : IBV_WC_SEND;
        qp.has_cause = qp.has_cause || !request.is_receive || entry.status != IBV_WC_WR_FLUSH_ERR;
    } else if ((entry.wc_flags & IBV_WC_IP_CSUM_OK) != 0) {
        // Soft-RoCE marks an invalidation with the kernel's flag.
        entry.wc_flags ^= IBV_WC_IP_CSUM_OK | IBV_WC_WITH_INV;
    }

    // The silent requests before it are done too.
    while (!request.is_receive && !qp.sends.empty() && qp.sends.front() <= serial) {
        const auto earlier = state().requests.find(qp.sends.front());
        if (earlier != state().requests.end() && !earlier->second.is_signalled)
            state().requests.erase(earlier);
        qp.sends.pop_front();
    }
    return true;
}

/// Moves up to `most` completions from the real queue to Cq::unpolled, and returns how many.
int pull(ibv_cq* cq, int most)
{
    std::array<ibv_wc, 16> entries{};
    const int count =
        real_ops(cq->context).poll_cq(cq, std::min<int>(most, entries.size()), entries.data());
    std::set<Qp*> failed;
    for (ibv_wc& entry : std::span{entries}.first(static_cast<std::size_t>(std::max(count, 0)))) {
        Qp* qp = owner_of(cq, entry);
        if (qp == nullptr || !translate(*qp, entry)) continue;
        state().cqs.at(cq).unpolled.push_back(entry);
        if (entry.status != IBV_WC_SUCCESS) failed.insert(qp);
    }
    for (Qp* qp : failed) look_for_error(*qp);
    return count;
}

bool is_held(const ibv_cq* cq, const ibv_wc& entry)
{
    const Qp* qp = owner_of(cq, entry);
    return qp != nullptr && qp->held_until && (entry.opcode & IBV_WC_RECV) != 0;
}

ibv_cq* next_signalled(ibv_comp_channel* channel)
{
    const Lock held = lock();
    EventSource<ibv_cq*>& events = state().channels.at(channel);
    const KernelDescriptor kernel{channel->fd, events.kernel()};
    ibv_cq* cq = nullptr;
    void* unused = nullptr;
    if (REAL(ibv_get_cq_event)(channel, &cq, &unused) != 0) {
        cq = events.take().value_or(nullptr);
        if (cq == nullptr) return nullptr;
        // A destroy waits until this count matches the kernel's, which does not know of our event.
        --cq->comp_events_completed;
    }
    if (const auto ours = state().cqs.find(cq); ours != state().cqs.end())
        ours->second.armed = Armed::no;
    return cq;
}

} // namespace

int poll_cq(ibv_cq* cq, int room, ibv_wc* entries)
{
    const Lock held = lock();
    std::deque<ibv_wc>& unpolled = state().cqs.at(cq).unpolled;
    for (int count = 0;;) {
        for (auto entry = unpolled.begin(); entry != unpolled.end() && count < room;) {
            if (is_held(cq, *entry)) {
                ++entry;
                continue;
            }
            entries[count++] = *entry;
            entry = unpolled.erase(entry);
        }
        const int pulled = count < room ? pull(cq, room - count) : 0;
        if (pulled <= 0) return count != 0 ? count : pulled;
    }
}

int req_notify_cq(ibv_cq* cq, int solicited_only)
{
    const Lock held = lock();
    Armed& armed = state().cqs.at(cq).armed;
    armed = std::max(armed, solicited_only != 0 ? Armed::solicited : Armed::any);
    // K siw/siw_qp.c siw_rqe_complete() takes no message for solicited, so each must signal.
    return real_ops(cq->context).req_notify_cq(cq, is_iwarp() ? 0 : solicited_only);
}

void collect(const Qp& qp)
{
    for (ibv_cq* cq : {qp.handle->send_cq, qp.handle->recv_cq}) {
        while (pull(cq, cq->cqe) > 0) {
        }
    }
}

void purge(const Qp& qp)
{
    for (ibv_cq* cq : {qp.handle->send_cq, qp.handle->recv_cq}) {
        std::erase_if(state().cqs.at(cq).unpolled,
                      [&](const ibv_wc& entry) { return entry.qp_num == qp.handle->qp_num; });
    }
}

void notify(ibv_cq* cq, const Qp& qp)
{
    Cq& ours = state().cqs.at(cq);
    const auto is_awaited = [&](const ibv_wc& entry) {
        return entry.qp_num == qp.handle->qp_num && !is_held(cq, entry) &&
               (ours.armed == Armed::any || entry.status != IBV_WC_SUCCESS);
    };
    if (cq->channel == nullptr || ours.armed == Armed::no ||
        std::ranges::none_of(ours.unpolled, is_awaited))
        return;
    ours.armed = Armed::no;
    state().channels.at(cq->channel).raise(cq);
}

} // namespace model

using namespace model;

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(EIO);
    ibv_comp_channel* channel = REAL(ibv_create_comp_channel)(context);
    if (channel != nullptr) state().channels.try_emplace(channel, channel->fd);
    return channel;
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel)
{
    const Lock held = lock();
    const int error = REAL(ibv_destroy_comp_channel)(channel);
    if (error == 0) state().channels.erase(channel);
    return error;
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(EIO);
    const int entries = driver().doubles_cq ? 2 * (cqe + 1) : cqe;
    if (entries > state().contexts.at(context).limits.max_cqe) return refuse(EINVAL);

    const KernelDescriptor events = kernel_events(context);
    std::optional<KernelDescriptor> completions;
    if (channel != nullptr) completions.emplace(channel->fd, state().channels.at(channel).kernel());
    ibv_cq* cq = REAL(ibv_create_cq)(context, cqe, cq_context, channel, comp_vector);
    if (cq != nullptr) state().cqs[cq] = {};
    return cq;
}

int ibv_resize_cq(ibv_cq* cq, int cqe)
{
    const Lock held = lock();
    if (!driver().resizes_cq) return EOPNOTSUPP;
    if (state().is_removed) return EIO;
    return cqe > driver().limits.cqe ? EINVAL : REAL(ibv_resize_cq)(cq, cqe);
}

int ibv_destroy_cq(ibv_cq* cq)
{
    return destroy_in(state().cqs, cq, [&] {
        Lock held = lock();
        withdraw_events(cq->context, cq);
        if (cq->channel != nullptr)
            state().channels.at(cq->channel).withdraw([&](const ibv_cq* one) { return one == cq; });
        held.unlock();
        return REAL(ibv_destroy_cq)(cq);
    });
}

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context)
{
    do {
        if (ibv_cq* signalled = next_signalled(channel)) {
            *cq = signalled;
            *cq_context = signalled->cq_context;
            return 0;
        }
    } while (wait_for_event(channel->fd));
    return -1;
}
