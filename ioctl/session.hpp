#pragma once

#include <ioctl/object.hpp>

#include <optional>
#include <typeindex>
#include <unordered_map>

namespace ndcm::ioctl {

struct Abi;

/// A number that no handle or file of this process has had. Its low half, the cid, comes round
/// again only after 2^32 others, and its high half is then the generation that tells them apart.
[[nodiscard]] std::uint64_t new_handle();

/// For the child of a fork(), whose cids would otherwise be its parent's and its siblings'.
void skip_parents_handles();

/// The StatusError of a handle that is stale, foreign, or of another kind.
struct BadHandle : StatusError {
    BadHandle(std::type_index type, const std::string& noun)
        : StatusError{NDCM_STATUS_INVALID_HANDLE,
                      "the handle names no " + noun +
                          " of this file: it was freed, or is another's"},
          wanted{type}
    {}

    std::type_index wanted;
};

/// `object`, as a T. @throws BadHandle if it is null or of another kind.
template <class T>
[[nodiscard]] T& as(Object* object)
{
    T* const wanted = dynamic_cast<T*>(object);
    if (wanted == nullptr) throw BadHandle{typeid(T), T::noun};
    return *wanted;
}

/// The handles of one client, and the ABI that it speaks. Several files may share it.
class Session : boost::noncopyable {
public:
    static constexpr std::size_t max_handles = std::size_t{1} << 22U;

    explicit Session(const Abi& abi) : abi_{abi} {}
    ~Session();

    [[nodiscard]] const Abi& abi() const { return abi_; }

    /// Gives `object` a handle; if need be one with a chosen `cid`, which must be free.
    std::uint64_t add(std::shared_ptr<Object> object, std::optional<std::uint32_t> cid = {});

    /// Closes `object`, and takes its handle away.
    void free(Object& object);

    /// Null if there is none.
    [[nodiscard]] Object* find(std::uint64_t handle) const;
    [[nodiscard]] Object* find_cid(std::uint32_t cid) const;

private:
    const Abi& abi_;
    std::unordered_map<std::uint32_t, std::shared_ptr<Object>> objects_; // By cid.
};

} // namespace ndcm::ioctl
