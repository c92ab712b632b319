// An open device, and what its objects have in common. Each object derives from the public struct
// that the program holds.
#pragma once

#include <compat/verbs/call.hpp>
#include <compat/verbs/events.hpp>
#include <ndi/verbs/device.hpp>

#include <unordered_map>

namespace ndcm::compat::verbs {

/// Anything that is made on a Context, which owns it. The child of a fork() can use the contexts,
/// domains and regions that it inherits, but no queue.
class Object : public Origin, ndi::Pinned {
public:
    virtual ~Object() = default;

    [[nodiscard]] bool is_used() const { return users_ != 0; }

    /// Ends its events, and waits until the program has acknowledged those that it has fetched.
    virtual void settle() {}

private:
    template <class>
    friend class Use;

    std::atomic<std::size_t> users_ = 0;
};

/// A reference to an Object, which cannot be destroyed meanwhile.
template <class T>
class Use : ndi::Pinned {
public:
    explicit Use(T& object) : object_{object} { ++object_.users_; }
    ~Use() { --object_.users_; }

    T& operator*() const { return object_; }
    T* operator->() const { return &object_; }

private:
    T& object_;
};

class Context final : public verbs_context, ndi::verbs::Observer, ndi::Pinned {
public:
    explicit Context(ibv_device& device);

    /// Destroys the objects that are left, as the kernel does.
    virtual ~Context();

    /// Throws for null, as every of() does.
    static Context& of(ibv_context* context);

    [[nodiscard]] ndi::verbs::Device& device() const { return source_->context().device(); }
    [[nodiscard]] const ndi::Capabilities& limits() const { return device().capabilities(); }
    [[nodiscard]] EventQueue& async_events() { return async_events_; }
    [[nodiscard]] std::uint32_t new_handle() { return handles_++; }

    template <std::derived_from<Object> Made, class... Args>
    Made* make(Args&&... args)
    {
        auto made = std::make_unique<Made>(*this, std::forward<Args>(args)...);
        const std::lock_guard held{mutex_};
        std::unique_ptr<Object>& owner = objects_[made.get()];
        Made* const result = made.get();
        owner = std::move(made);
        return result;
    }

    /// Throws EBUSY if it is in use.
    void destroy(Object& object);

    /// Throws unless an object with that `owner` is one of this Context's.
    void check_owns(const ibv_context* owner) const;

private:
    void on_removed(const ndi::Failure&) override { fatal_.raise(); }

    std::shared_ptr<ndi::verbs::SourceAddress> source_;
    ndi::os::Descriptor command_; // Programs expect cmd_fd to be open.
    EventQueue async_events_;
    Event fatal_{async_events_, {.event_type = IBV_EVENT_DEVICE_FATAL}};
    std::atomic<std::uint32_t> handles_ = 0;
    ndi::os::Mutex mutex_{ndi::os::Rank::list};
    std::unordered_map<const Object*, std::unique_ptr<Object>> objects_; // Under that.
};

// The files of each kind of object fill in their entries of a Context's tables.
void add_device_calls(verbs_context& table);
void add_window_calls(verbs_context& table);
void add_cq_calls(verbs_context& table);
void add_qp_calls(verbs_context& table);
void add_post_calls(verbs_context& table);

/// Destroys the object behind a public pointer, and returns 0 or an errno.
template <class Ours>
int destroy(auto* object, CallName call = {}) noexcept
{
    return to_errno(
        [&] {
            Ours& ours = Ours::of(object);
            Context::of(object->context).destroy(ours);
        },
        call);
}

} // namespace ndcm::compat::verbs
