// An end's requests. Only its peer touches an end's memory, and in order, so the peer knows what
// each read and each atomic must bring.
#include "end.hpp"

namespace ndcm::soak {
namespace {

constexpr std::size_t longest_message = 9000;

/// Bytes that differ from place to place, and from seed to seed.
void fill(std::span<std::byte> bytes, std::uint64_t seed)
{
    for (std::byte *byte = bytes.data(), *const end = byte + bytes.size(); byte != end; ++byte) {
        seed = seed * 6'364'136'223'846'793'005U + 1;
        *byte = static_cast<std::byte>(seed >> 56U);
    }
}

/// The message with that number from that end.
Data message(std::uint32_t serial, std::uint32_t number)
{
    std::mt19937_64 random{std::uint64_t{serial} << 32U | number};
    const std::uint64_t size = random() % (longest_message + 1);
    Data data(size >> random() % 12);
    fill(data, random());
    return data;
}

} // namespace

Memory End::first_memory(std::uint32_t serial)
{
    Memory memory{.word = serial};
    fill(memory.bytes, serial);
    return memory;
}

/// It posts few receives, so that some sends must wait.
void End::use(const QueuePair& qp)
{
    qp_ = qp;
    own_.qpn = qp.number();
    if (is_over_) return;
    for (auto count = 1 + round_.below(3); count != 0; --count) post_receive();
    wait_for_completions();
}

void End::post_receive()
{
    const std::uint64_t context = receives_ended_ + receives_.size();
    check(!qp_->post_receive(context, receives_.emplace_back(longest_message)),
          "a receive can be posted");
}

void End::wait_for_completions()
{
    qp_->completions().async_wait(Notify::any, tracked([this](error_code error) {
                                      if (is_over_) return;
                                      check(!error, "a completion queue does not fail");
                                      poll();
                                      wait_for_completions();
                                  }));
}

void End::poll()
{
    while (const std::optional<Completion> completion = qp_->completions().poll()) {
        if (completion->opcode == Opcode::receive) {
            on_receive(*completion);
            continue;
        }
        check(!posted_.empty() && posted_.front() == completion->context,
              "requests complete once, and in order");
        posted_.pop_front();
        const std::shared_ptr<Request> request = unfinished_.at(completion->context);
        check(completion->opcode == request->opcode, "a completion has its request's opcode");
        on_request(*request, completion->status, completion->original);
    }
}

void End::on_receive(const Completion& completion)
{
    check(!receives_.empty() && completion.context == receives_ended_++,
          "receives complete once, and in order");
    Data got = std::move(receives_.front());
    receives_.pop_front();
    if (completion.status == Status::flushed) return;
    check(completion.status == Status::success, "a receive succeeds or is flushed");

    // A message may come before the handler of the accept.
    const Card sender = connector_.peer_data_and_depths().data.as<Card>().value();
    got.resize(completion.length);
    check(completion.immediate == own_.received && got == message(sender.serial, own_.received),
          "messages arrive once, whole and in order");
    ++own_.received;
    round_.count("messages");
    if (!is_over_) post_receive();
}

void End::post_some()
{
    if (batches_left_-- == 0) return leave();
    for (auto count = 1 + round_.below(10); count != 0; --count) {
        PostOptions options;
        const auto request = std::make_shared<Request>(next_request(options));
        unfinished_[request->context] = request;
        post(request, options);
    }
    later(1s, &End::post_some);
}

End::Request End::next_request(PostOptions& options)
{
    constexpr std::array opcodes{Opcode::send, Opcode::write, Opcode::read, Opcode::fetch_add,
                                 Opcode::compare_swap};
    const bool may_read = connector_.peer_data_and_depths().depths.init_depth != 0;
    Request request{opcodes.at(round_.below(may_read ? opcodes.size() : 2)), next_context_++};

    if (request.opcode == Opcode::send) {
        options.immediate = own_.sends_posted;
        request.buffer = message(own_.serial, own_.sends_posted++);
    } else if (request.opcode == Opcode::write || request.opcode == Opcode::read) {
        const std::size_t size = round_.below(shadow_.bytes.size());
        request.buffer.resize(size >> round_.below(8));
        request.offset = round_.below(shadow_.bytes.size() - request.buffer.size());
        const auto part = std::span{shadow_.bytes}.subspan(request.offset, request.buffer.size());
        if (request.opcode == Opcode::read) {
            request.expected.assign(part.begin(), part.end());
            return request;
        }
        fill(part, round_.below(UINT32_MAX));
        std::ranges::copy(part, request.buffer.begin());
        // Without a fence, an earlier read of these bytes may see the write.
        options.fence = std::ranges::any_of(unfinished_, [&](const auto& entry) {
            const Request& other = *entry.second;
            return other.opcode == Opcode::read && other.offset < request.offset + part.size() &&
                   request.offset < other.offset + other.buffer.size();
        });
    } else {
        request.original = shadow_.word;
    }
    return request;
}

void End::post(const std::shared_ptr<Request>& request, const PostOptions& options)
{
    const RemoteAddress word{peer_.address, peer_.key};
    const RemoteAddress place = word + offsetof(Memory, bytes) + request->offset;
    const std::uint64_t operand = round_.below(UINT32_MAX);
    const std::uint64_t expected = shadow_.word + round_.below(2);
    if (request->opcode == Opcode::fetch_add) shadow_.word += operand;
    if (request->opcode == Opcode::compare_swap && expected == shadow_.word) shadow_.word = operand;

    Data& buffer = request->buffer;
    const Opcode opcode = request->opcode;
    if (round_.one_in(3)) {
        auto done = tracked([this, request](error_code error, std::uint64_t original = 0) {
            on_request(*request, error, original);
        });
        if (opcode == Opcode::send) return qp_->async_send(buffer, options, done);
        if (opcode == Opcode::write) return qp_->async_write(buffer, place, options, done);
        if (opcode == Opcode::read) return qp_->async_read(buffer, place, options, done);
        if (opcode == Opcode::fetch_add) return qp_->async_fetch_add(word, operand, options, done);
        return qp_->async_compare_swap(word, expected, operand, options, done);
    }
    const std::uint64_t context = posted_.emplace_back(request->context);
    const error_code error = [&] {
        if (opcode == Opcode::send) return qp_->post_send(context, buffer, options);
        if (opcode == Opcode::write) return qp_->post_write(context, buffer, place, options);
        if (opcode == Opcode::read) return qp_->post_read(context, buffer, place, options);
        if (opcode == Opcode::fetch_add) return qp_->post_fetch_add(context, word, operand);
        return qp_->post_compare_swap(context, word, expected, operand);
    }();
    check(!error, "a request can be posted: " + error.message());
}

void End::on_request(const Request& request, error_code error, std::uint64_t original)
{
    unfinished_.erase(request.context);
    if (error) {
        has_failed_request_ = true;
        round_.count("requests that failed");
        check(error == Status::flushed || (error == Status::retry_exceeded && !round_.is_calm()),
              "a request fails only for its connection: " + error.message());
        return;
    }

    if (request.opcode == Opcode::send) {
        ++own_.sends_succeeded;
    } else if (request.opcode == Opcode::write) {
        round_.count("writes");
    } else if (request.opcode == Opcode::read) {
        round_.count("reads");
        check(request.buffer == request.expected, "a read brings the peer's bytes");
    } else {
        round_.count("atomics");
        check(original == request.original, "an atomic is carried out once, and in order");
    }
    if (unfinished_.empty() && !has_failed_request_)
        check(*round_.record(own_.peer).memory == shadow_,
              "what succeeded is in the peer's memory");
}

} // namespace ndcm::soak
