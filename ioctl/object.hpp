#pragma once

#include <ioctl/engine.hpp>

namespace ndcm::ioctl {

/// What a handle names. Each kind has a static `noun`, for messages. An object keeps alive the
/// objects that it uses, so handles may be freed in any order.
class Object : public std::enable_shared_from_this<Object>, boost::noncopyable {
public:
    virtual ~Object() = default;

    /// Ends its pending calls, oldest first.
    virtual void cancel() {}

    /// Its handle is being freed.
    virtual void close() { cancel(); }

    /// 0 while it has none.
    [[nodiscard]] std::uint64_t handle() const { return handle_; }

    /// IBAL's short name for a handle.
    [[nodiscard]] std::uint32_t cid() const { return static_cast<std::uint32_t>(handle_); }

protected:
    /// A handler for ndi that calls `member` under the device's lock, unless the object has gone
    /// or has called drop_handlers() since.
    template <class Self, class... Results>
    auto then(void (Self::*member)(Results...))
    {
        return [weak = weak_from_this(), epoch = epoch_, member](Results... results) {
            const std::lock_guard held{device_mutex};
            const std::shared_ptr<Object> self = weak.lock();
            if (self && self->epoch_ == epoch)
                (static_cast<Self&>(*self).*member)(std::forward<Results>(results)...);
        };
    }

    void drop_handlers() { ++epoch_; }

private:
    friend class Session;
    std::uint64_t handle_ = 0;
    std::uint64_t epoch_ = 0;
};

template <class T>
std::shared_ptr<T> share(T& object)
{
    return std::static_pointer_cast<T>(object.shared_from_this());
}

} // namespace ndcm::ioctl
