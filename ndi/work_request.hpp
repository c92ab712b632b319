#pragma once

#include <ndi/completion.hpp>

#include <vector>

namespace ndcm::ndi {

/// One request of a list, for QueuePair::post(). Each function here takes the arguments of the
/// QueuePair's `post_` call of that name. It copies a scatter/gather list, and so allocates if that
/// has several buffers. The bytes must stay in place until the request completes.
class WorkRequest {
public:
    /// As QueuePair::post_receive().
    [[nodiscard]] static WorkRequest receive(std::uint64_t context, const Sinks& buffers = {})
    {
        WorkRequest request{Opcode::receive, context, {}, {}};
        request.keep(buffers.list());
        return request;
    }

    /// As QueuePair::post_send().
    [[nodiscard]] static WorkRequest send(std::uint64_t context, const Sources& buffers = {},
                                          const PostOptions& options = {})
    {
        WorkRequest request{Opcode::send, context, {}, options};
        request.keep(buffers.list());
        return request;
    }

    /// As QueuePair::post_write().
    [[nodiscard]] static WorkRequest write(std::uint64_t context, const Sources& buffers,
                                           RemoteAddress to, const PostOptions& options = {})
    {
        WorkRequest request{Opcode::write, context, to, options};
        request.keep(buffers.list());
        return request;
    }

    /// As QueuePair::post_read().
    [[nodiscard]] static WorkRequest read(std::uint64_t context, const Sinks& buffers,
                                          RemoteAddress from, const PostOptions& options = {})
    {
        WorkRequest request{Opcode::read, context, from, options};
        request.keep(buffers.list());
        return request;
    }

    /// As QueuePair::post_fetch_add().
    [[nodiscard]] static WorkRequest fetch_add(std::uint64_t context, RemoteAddress at,
                                               std::uint64_t add, const PostOptions& options = {})
    {
        WorkRequest request{Opcode::fetch_add, context, at, options};
        request.swap_or_add_ = add;
        return request;
    }

    /// As QueuePair::post_compare_swap().
    [[nodiscard]] static WorkRequest compare_swap(std::uint64_t context, RemoteAddress at,
                                                  std::uint64_t expected, std::uint64_t desired,
                                                  const PostOptions& options = {})
    {
        WorkRequest request{Opcode::compare_swap, context, at, options};
        request.compare_ = expected;
        request.swap_or_add_ = desired;
        return request;
    }

private:
    friend class QueuePair;

    WorkRequest(Opcode opcode, std::uint64_t context, RemoteAddress remote,
                const PostOptions& options)
        : opcode_{opcode}, context_{context}, remote_{remote}, options_{options}
    {}

    template <class Buffer>
    void keep(std::span<const Buffer> list)
    {
        one_ = list.front();
        if (list.size() > 1) many_.assign(list.begin(), list.end());
    }

    [[nodiscard]] std::span<const ConstBuffer> buffers() const
    {
        return many_.empty() ? std::span{&one_, 1} : std::span{many_};
    }

    Opcode opcode_;
    std::uint64_t context_;
    RemoteAddress remote_;
    PostOptions options_;
    ConstBuffer one_;
    std::vector<ConstBuffer> many_;
    std::uint64_t swap_or_add_ = 0;
    std::uint64_t compare_ = 0;
};

/// How far a list of requests got.
struct Posted {
    std::size_t count = 0; ///< So many of its first requests were posted.
    error_code error{};    ///< Why the next one was not. Empty if there is no next one.
};

} // namespace ndcm::ndi
