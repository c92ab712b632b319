// What a test program can ask of the preloaded model. Call these through NDCM_MODEL().
#pragma once

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/socket.h>

#include <cstddef>

/// The function of that name, or null if no model is loaded.
#define NDCM_MODEL(name)                                                                           \
    reinterpret_cast<decltype(&ndcm_model_##name)>(dlsym(RTLD_DEFAULT, "ndcm_model_" #name))

extern "C" {

/// Raises an event of the port or the device on every open context. Nothing else changes.
void ndcm_model_raise_port_event(ibv_event_type type, int port);

/// Raises `event`, which may name a QP, a CQ or an SRQ, on `context`. Nothing else changes.
void ndcm_model_raise_event(ibv_context* context, ibv_async_event event);

/// Raises RDMA_CM_EVENT_ADDR_CHANGE on every id that is bound to a device, as a bond's failover
/// does. From then on, requests to the listeners among them are rejected.
void ndcm_model_change_address();

/// The next connect request keeps its device, but has the IP address of `local`.
void ndcm_model_readdress_next_request(const sockaddr_storage* local);

/// Removes the device, for this process and for good. Its QPs are flushed, and its contexts and
/// ids get their events.
void ndcm_model_remove_device();

/// Domains, regions, windows, CQs, SRQs and QPs that have not been freed.
std::size_t ndcm_model_live_objects();

std::size_t ndcm_model_open_contexts();
}
