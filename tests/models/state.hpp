// What the model knows of the program's verbs objects. One lock guards all of it.
#pragma once

#include "drivers.hpp"
#include "event_source.hpp"

#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

/// The library's own function of that name.
#define REAL(name)                                                                                 \
    [] {                                                                                           \
        static const auto function = reinterpret_cast<decltype(&(name))>(::model::find(#name));    \
        return function;                                                                           \
    }()

namespace model {

void* find(const char* name);

struct Context {
    explicit Context(ibv_context& context) : events{context.async_fd} {}

    EventSource<ibv_async_event> events;
    verbs_context real{}; ///< For its functions.
    ibv_device_attr limits{};
};

struct Region {
    ibv_mr* handle = nullptr;
    std::uint64_t iova = 0;
    unsigned access = 0;
    bool is_implicit = false;
};

/// A region of the model's own, which the program does not see.
using Hidden = std::unique_ptr<ibv_mr, int (*)(ibv_mr*)>;

struct Window {
    std::uint32_t key = 0; ///< Of the latest bind.
    std::vector<Hidden> bounds;
};

enum class Armed { no, solicited, any };

struct Cq {
    std::deque<ibv_wc> unpolled; ///< Taken from the real queue, and not yet by the program.
    Armed armed = Armed::no;
};

/// The read depths of one end.
struct Offer {
    std::uint8_t init_depth = 0;
    std::uint8_t resp_res = 0;
};

/// Stands for a request's wr_id underneath.
using Serial = std::uint64_t;

struct Request {
    std::uint64_t id = 0;
    const void* queue = nullptr; ///< Its QP or SRQ.
    bool is_receive = false;
    bool is_signalled = true;
    unsigned needs = 0; ///< Access to its buffers.
    std::vector<ibv_sge> buffers;
    std::vector<Hidden> pages;
    bool has_faulted = false;
};

struct Qp {
    ibv_qp* handle = nullptr;
    std::uint32_t max_inline = 0;
    bool signals_all = false;
    bool retries_7_times = false;
    Offer offer;
    std::deque<Serial> sends;

    bool is_abandoned = false; ///< It is going, or its context is closed or inherited.
    bool is_in_error = false;
    bool was_stopped = false; ///< By the program.
    bool has_cause = false;   ///< A request of its own has failed.
    /// Its receives' completions are not to be seen before this.
    std::optional<Clock::time_point> held_until;
};

struct State {
    std::map<ibv_context*, Context> contexts;
    std::map<ibv_comp_channel*, EventSource<ibv_cq*>> channels;
    std::set<ibv_pd*> domains;
    std::map<std::uint32_t, Region> regions; ///< By lkey, which is the rkey too.
    std::map<ibv_mw*, Window> windows;
    std::map<ibv_cq*, Cq> cqs;
    std::set<ibv_srq*> srqs;
    std::map<std::pair<ibv_context*, std::uint32_t>, Qp> qps;
    std::map<Serial, Request> requests;
    Serial last_serial = 0;

    bool is_removed = false;
    std::optional<bool> may_destroy_removed;
    bool is_monitored = false;
};

using Lock = std::unique_lock<std::recursive_mutex>;

[[nodiscard]] Lock lock();
State& state();

Qp& qp_of(const ibv_qp* qp);
const ibv_context_ops& real_ops(ibv_context* context);
[[nodiscard]] KernelDescriptor kernel_events(ibv_context* context);

/// For a call that makes an object.
inline std::nullptr_t refuse(int error)
{
    errno = error;
    return nullptr;
}

/// Takes `key` out of `table` and calls `destroy`, or else returns an errno. The lock is not held
/// meanwhile, since a destroy waits for other threads to acknowledge their events.
int destroy_in(auto& table, const auto& key, const auto& destroy)
{
    Lock held = lock();
    // libibverbs/cmd_write.h verbs_is_destroy_err()
    if (state().is_removed && !state().may_destroy_removed.value_or(false)) return errno = EIO;
    auto entry = table.extract(key);
    held.unlock();
    const int error = destroy();
    held.lock();
    if (error != 0) table.insert(std::move(entry));
    return error;
}

// device.cpp
void withdraw_events(ibv_context* context, const void* object);

// memory.cpp
ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type);
int dealloc_mw(ibv_mw* mw);
Hidden register_hidden(ibv_pd* pd, std::uint64_t address, std::size_t length, std::uint64_t iova,
                       unsigned access);
const Region* region_of(std::uint32_t key);
bool contains(const Region& region, std::uint64_t address, std::uint64_t length);
bool has_good_keys(const Request& request, const ibv_pd* pd);

// post.cpp
int post_send(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** refused);
int post_recv(ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** refused);
int post_srq_recv(ibv_srq* srq, ibv_recv_wr* list, ibv_recv_wr** refused);

// cq.cpp
int poll_cq(ibv_cq* cq, int room, ibv_wc* entries);
int req_notify_cq(ibv_cq* cq, int solicited_only);
/// Empties the QP's real CQs into Cq::unpolled.
void collect(const Qp& qp);
void purge(const Qp& qp);
/// Signals the CQ if it is armed for one of the QP's unpolled completions.
void notify(ibv_cq* cq, const Qp& qp);

// errors.cpp
void start_monitor();
void look_for_error(Qp& qp);
void look_for_errors();
void on_error(Qp& qp);
void release_receives(Qp& qp);
ibv_wc_status true_status(const Qp& qp, const Request& request, ibv_wc_status reported);

// cm.cpp
void tell_ids_of_removal();

} // namespace model
