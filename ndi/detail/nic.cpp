#include <ndi/detail/nic.hpp>

#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {

void Nic::on_removed(std::string_view name)
{
    on_lost(failure(Errc::device_removed, Phase::connected,
                    "device removed: {} has gone; start anew once it is back", name));
}

void Nic::on_lost(Failure cause)
{
    removal_ = std::move(cause);
    while (!dependents_.empty()) {
        Dependent& dependent = dependents_.front();
        dependents_.pop_front();
        dependent.on_removed(*removal_);
    }
}

void check_size(std::string_view what, std::size_t size, std::size_t least, std::size_t most)
{
    if (size < least || size > most)
        fail(Errc::bad_argument, "{} must be from {} to {} here, not {}", what, least, most, size);
}

} // namespace ndcm::ndi::detail
