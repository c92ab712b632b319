#include <ndi/base/work.hpp>

#include <algorithm>

namespace ndcm::ndi::inline base {

void SgeList::add(const Sge& sge)
{
    // The largest that a length on the wire or in a verbs element may be.
    constexpr std::size_t longest = std::size_t{1} << 31U;
    if (sge.size == 0) return;

    if (sge.data == nullptr) {
        error = Errc::bad_argument;
    } else if (sge.size > longest - length) {
        error = Errc::message_too_long;
    } else if (elements.size() == elements.capacity()) {
        error = Errc::too_many_buffers;
    } else {
        elements.push_back(sge);
        length += sge.size;
        if (sge.key == LocalKey::any) unregistered += sge.size;
    }
}

SendQueue::SendQueue(std::size_t depth, std::size_t max_buffers, std::size_t max_inline)
    : requests_{depth},
      max_buffers_{max_buffers},
      max_inline_{max_inline},
      elements_{std::make_unique_for_overwrite<Sge[]>(depth * max_buffers)},
      inline_data_{std::make_unique_for_overwrite<std::byte[]>(depth * max_inline)}
{}

void SendQueue::push(Request request, const SgeList& buffers)
{
    const std::size_t slot = end() % depth();
    Sge* const elements = &elements_[slot * max_buffers_];
    request.length = buffers.length;

    if (request.options.inline_data && buffers.length != 0) {
        *elements = {&inline_data_[slot * max_inline_], buffers.length, LocalKey::any};
        std::byte* out = elements->data;
        for (const Sge& sge : buffers.elements) out = std::copy_n(sge.data, sge.size, out);
        request.buffers = {elements, 1};
    } else {
        request.buffers = {elements, std::ranges::copy(buffers.elements, elements).out};
    }
    requests_.push_back(std::move(request));
}

Request SendQueue::pop()
{
    Request request = std::move(requests_.front());
    requests_.pop_front();
    ++first_;
    return request;
}

ReceiveQueue::ReceiveQueue(std::size_t depth, std::size_t max_buffers)
    : waiting_{depth},
      max_buffers_{max_buffers},
      elements_{std::make_unique_for_overwrite<Sge[]>(depth * max_buffers)}
{
    slots_.reserve(depth);
    free_.reserve(depth);
}

void ReceiveQueue::resize(std::size_t depth)
{
    const std::size_t room = std::max(depth, slots_.size());
    auto elements = std::make_unique_for_overwrite<Sge[]>(room * max_buffers_);
    slots_.reserve(room);
    free_.reserve(room);
    waiting_.set_capacity(depth);

    Sge* place = elements.get();
    for (Receive& receive : slots_) {
        receive.buffers = {place, std::ranges::copy(receive.buffers, place).out};
        place += max_buffers_;
    }
    elements_ = std::move(elements);
}

error_code ReceiveQueue::check(const SgeList& buffers) const
{
    if (buffers.error) return buffers.error;
    if (buffers.elements.size() > max_buffers_) return Errc::too_many_buffers;
    return size() == depth() ? Errc::queue_full : error_code{};
}

ReceiveQueue::Slot ReceiveQueue::push(Receive receive, const SgeList& buffers)
{
    if (free_.empty()) {
        free_.push_back(static_cast<Slot>(slots_.size()));
        slots_.emplace_back();
    }
    const Slot slot = free_.back();
    free_.pop_back();

    Sge* const elements = &elements_[slot * max_buffers_];
    receive.buffers = {elements, std::ranges::copy(buffers.elements, elements).out};
    receive.length = buffers.length;
    slots_[slot] = std::move(receive);
    waiting_.push_back(slot);
    return slot;
}

void ReceiveQueue::take_back()
{
    finish(waiting_.back());
    waiting_.pop_back();
}

std::optional<ReceiveQueue::Slot> ReceiveQueue::take()
{
    if (waiting_.empty()) return std::nullopt;
    const Slot slot = waiting_.front();
    waiting_.pop_front();
    return slot;
}

Receive ReceiveQueue::finish(Slot slot)
{
    free_.push_back(slot);
    return std::move(slots_[slot]);
}

} // namespace ndcm::ndi::inline base
