#include "state.hpp"

#include "control.hpp"

#include <pthread.h>

#include <string>

namespace model {
namespace {

std::recursive_mutex mutex;

/// The child has no monitor, and its parent's QPs are not for it to look at.
void start_child()
{
    std::construct_at(&mutex);
    state().is_monitored = false;
    for (auto& [key, qp] : state().qps) qp.is_abandoned = true;
}

[[gnu::constructor]] void prepare_for_forks()
{
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, start_child);
}

} // namespace

void* find(const char* name)
{
    // Its handle leads to libibverbs too, and to each function's current version.
    void* function = dlsym(dlopen("librdmacm.so.1", RTLD_LAZY), name);
    if (function == nullptr) give_up(std::string{"rdma-core has no "} + name);
    return function;
}

Lock lock()
{
    return Lock{mutex};
}

State& state()
{
    static State& one = *new State; // Never destroyed: threads may call verbs during the exit.
    return one;
}

Qp& qp_of(const ibv_qp* qp)
{
    return state().qps.at({qp->context, qp->qp_num});
}

const ibv_context_ops& real_ops(ibv_context* context)
{
    return state().contexts.at(context).real.context.ops;
}

KernelDescriptor kernel_events(ibv_context* context)
{
    return {context->async_fd, state().contexts.at(context).events.kernel()};
}

} // namespace model

using namespace model;

std::size_t ndcm_model_live_objects()
{
    const Lock held = lock();
    const State& all = state();
    return all.domains.size() + all.regions.size() + all.windows.size() + all.cqs.size() +
           all.srqs.size() + all.qps.size();
}

std::size_t ndcm_model_open_contexts()
{
    const Lock held = lock();
    return state().contexts.size();
}
