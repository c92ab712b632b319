#include <compat/verbs/call.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>

#include <pthread.h>

namespace ndcm::compat::verbs {
namespace {

thread_local const char* current_call = nullptr;

int errno_for(const std::exception& error)
{
    if (const auto* ours = dynamic_cast<const ndi::Error*>(&error)) {
        const boost::system::error_condition portable = ours->code().default_error_condition();
        return portable.category() == boost::system::generic_category() ? portable.value() : EINVAL;
    }
    if (const auto* system = dynamic_cast<const std::system_error*>(&error))
        return system->code().value();
    ndi::os::release_reserve();
    return ENOMEM; // The standard library throws nothing else at us.
}

} // namespace

InCall::InCall(CallName name) noexcept : outer_name_{std::exchange(current_call, name.text)}
{
    if (outer_name_ == nullptr) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
}

InCall::~InCall()
{
    current_call = outer_name_;
    if (outer_name_ == nullptr) pthread_setcancelstate(cancel_state_, nullptr);
}

bool InCall::is_active()
{
    return current_call != nullptr;
}

void tell_user(std::string_view text) noexcept
{
    std::fprintf(stderr, "ndcm: %.*s\n", static_cast<int>(text.size()), text.data());
}

int failed(int error, std::string_view why) noexcept
{
    try {
        static const bool is_traced = ndi::is_switched_on("NDCM_TRACE");
        if (is_traced) tell_user(fmt::format("{} fails: {}", current_call, why));
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the call still fails.
    }
    return failed(error);
}

int failed(const std::exception& error) noexcept
{
    return failed(errno_for(error), error.what());
}

} // namespace ndcm::compat::verbs
