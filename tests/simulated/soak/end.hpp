#pragma once

#include "round.hpp"

namespace ndcm::soak {

/// The application at one end of a connection. Its pending handlers own it.
class End : public std::enable_shared_from_this<End> {
public:
    static void connect(Round& round, Node& node, const testing::Host& peer);
    static void accept(Round& round, Node& node, Connector request);

    End(Round& round, Node& node, Connector connector);
    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End();

private:
    /// What an end says of itself in its private data.
    struct Card {
        std::uint64_t address;
        RemoteKey key;
        std::uint32_t serial;
    };

    /// A request on the send queue, and what it must bring.
    struct Request {
        Opcode opcode{};
        std::uint64_t context = 0;
        std::size_t offset = 0;
        Data buffer{};
        Data expected{};
        std::uint64_t original = 0;
    };

    /// A handler that is counted while it pends, and must run on the end's thread.
    template <class Then>
    auto tracked(Then then)
    {
        ++pending_;
        return [self = shared_from_this(), executor = executor_, then = std::move(then),
                calls = 0](error_code error, auto... values) mutable {
            self->check(++calls == 1, "an operation completes once");
            self->on_handler(executor);
            then(error, values...);
        };
    }

    void check(bool holds, std::string_view invariant) const
    {
        require(holds, invariant, own_.serial);
    }

    // end.cpp: the connection
    void on_handler(const Executor& executor);
    void later(cep::Duration longest, void (End::*step)());
    [[nodiscard]] Offer offer() const;
    void hand_over();
    void answer();
    void complete();
    void on_handshake(error_code error);
    void check_depths();
    void disturb();
    void leave();
    void finish(error_code error);

    // end_data.cpp: its requests
    void use(const QueuePair& qp);
    void post_receive();
    void wait_for_completions();
    void poll();
    void on_receive(const Completion& completion);
    void post_some();
    [[nodiscard]] Request next_request(PostOptions& options);
    void post(const std::shared_ptr<Request>& request, const PostOptions& options);
    void on_request(const Request& request, error_code error, std::uint64_t original);
    [[nodiscard]] static Memory first_memory(std::uint32_t serial);

    Round& round_;
    Node& node_;
    Record& own_;
    Executor executor_;
    Depths wish_;
    std::size_t pending_ = 0;
    bool is_over_ = false;

    Card peer_{};
    Memory shadow_; // The peer's, once all that was posted has been carried out.
    std::size_t batches_left_;
    std::uint64_t next_context_ = 0;
    std::map<std::uint64_t, std::shared_ptr<Request>> unfinished_; // By context.
    std::deque<std::uint64_t> posted_;                             // Those that are not awaited.
    std::deque<Data> receives_;
    std::uint64_t receives_ended_ = 0;
    bool has_failed_request_ = false;

    MemoryRegion region_;
    std::optional<QueuePair> qp_;
    Connector connector_;
};

} // namespace ndcm::soak
