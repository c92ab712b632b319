// One rdma_cm id, whose calls and events go into the transcript.
#pragma once

#include "transcript.hpp"

#include <rdma/rdma_cma.h>

#include <memory>
#include <string_view>

namespace script {

/// The address of this machine that every scenario uses, with port 0.
inline sockaddr_in local_address{};

sockaddr* as_sockaddr(sockaddr_in& address);

/// Throws, and so ends the scenario, unless a step that only prepares it has succeeded.
void require(bool succeeded, const std::string& step);

/// With 7 for both retry counts. The text must outlive it.
rdma_conn_param offer(std::uint8_t initiator_depth, std::uint8_t responder_resources,
                      std::string_view text = {});

/// For a small RC QP, with no CQs.
ibv_qp_init_attr small_qp();

using Channel = std::shared_ptr<rdma_event_channel>;
Channel new_channel();

class Side {
public:
    /// Makes an id, which is synchronous if there is no channel.
    explicit Side(std::string name, Channel events = new_channel());
    /// Takes over an id.
    Side(std::string name, rdma_cm_id* made, Channel events);
    Side(const Side&) = delete;
    Side& operator=(const Side&) = delete;
    ~Side();

    void note(const std::string& text) const;
    /// Prints the outcome of a call that has just returned.
    void called(const std::string& call, int result) const;

    // These print nothing.
    void bind(sockaddr_in address = local_address) const;
    void listen() const;
    void resolve(sockaddr_in peer) const;
    void create_qp() const;
    /// Makes a QP that the id does not know.
    void create_own_qp();
    void skip(rdma_cm_event_type expected) const;
    void await_readable() const;
    [[nodiscard]] sockaddr_in address() const;
    [[nodiscard]] ibv_qp* qp() const { return own_qp_ != nullptr ? own_qp_ : id->qp; }

    // These print what they do and find.
    void connect(rdma_conn_param param) const;
    void accept(rdma_conn_param param) const;
    void disconnect() const;
    void destroy();
    /// Waits for the next event but TIMEWAIT_EXIT, and gives the id that it names.
    rdma_cm_id* event() const;
    void timewait_exit() const;
    /// Gives an event a short time to come, where none should.
    void no_event() const;
    void show_event(const rdma_cm_event* event) const;
    void show_id() const;
    void show_state() const;
    void show_qp() const;
    /// Calls rdma_init_qp_attr, and gives the mask, or 0 if it fails.
    int show_attributes(ibv_qp_state state, ibv_qp_attr& attr) const;
    void show_attributes(ibv_qp_state state) const;
    void move_own_qp(ibv_qp_state state) const;

    rdma_cm_id* id = nullptr;
    Channel channel;

private:
    using Event = std::unique_ptr<rdma_cm_event, int (*)(rdma_cm_event*)>;
    [[nodiscard]] Event next(int milliseconds, bool with_timewait = false) const;
    int release();

    std::string name_;
    ibv_cq* own_cq_ = nullptr;
    ibv_qp* own_qp_ = nullptr;
};

/// A listener, and a client whose route to it is resolved.
struct Pair {
    Pair();

    /// Prints the listener's request, and gives its id a channel of its own.
    void take_request();
    /// Connects with a QP on each id, and prints nothing.
    void establish();

    Side listener{"listener"};
    Side client{"client"};
    std::unique_ptr<Side> server;
};

} // namespace script
