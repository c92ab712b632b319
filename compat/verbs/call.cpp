#include <compat/verbs/call.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>

#include <pthread.h>

namespace ndcm::compat::verbs {
namespace {

thread_local unsigned calls_in_progress = 0;

void trace_refusal(const char* why) noexcept
try {
    if (ndi::is_switched_on("NDCM_TRACE")) std::fprintf(stderr, "ndcm: a call fails: %s\n", why);
} catch (const std::exception&) { // NOLINT(bugprone-empty-catch): opening the device reports it.
}

} // namespace

InCall::InCall() noexcept
{
    if (calls_in_progress++ == 0) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

InCall::~InCall()
{
    if (--calls_in_progress == 0) pthread_setcancelstate(cancel_state_, nullptr);
}

bool InCall::is_active()
{
    return calls_in_progress != 0;
}

int failed(const std::exception& error) noexcept
{
    trace_refusal(error.what());
    if (const auto* ours = dynamic_cast<const ndi::Error*>(&error)) {
        const boost::system::error_condition portable = ours->code().default_error_condition();
        const bool is_errno = portable.category() == boost::system::generic_category();
        return failed(is_errno ? portable.value() : EINVAL);
    }
    if (const auto* system = dynamic_cast<const std::system_error*>(&error))
        return failed(system->code().value());
    ndi::os::release_reserve();
    return failed(ENOMEM); // The standard library throws nothing else at us.
}

} // namespace ndcm::compat::verbs
