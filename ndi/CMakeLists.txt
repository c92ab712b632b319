set(rdmacm
    rdmacm/abilities.cpp
    rdmacm/async_events.cpp
    rdmacm/bounce.cpp
    rdmacm/causes.cpp
    rdmacm/channel.cpp
    rdmacm/cq.cpp
    rdmacm/hardware.cpp
    rdmacm/library_context.cpp
    rdmacm/link.cpp
    rdmacm/memory.cpp
    rdmacm/move_watch.cpp
    rdmacm/native.cpp
    rdmacm/owned.cpp
    rdmacm/port.cpp
    rdmacm/probe.cpp
    rdmacm/provider.cpp
    rdmacm/qp.cpp
    rdmacm/qp_base.cpp
    rdmacm/quirks.cpp
    rdmacm/receives.cpp
    rdmacm/shared_receive.cpp
    rdmacm/sysfs.cpp
    rdmacm/work_request.cpp)
if(NDCM_BUILD_TESTS) # So that it is compiled and linted with the rest.
    add_library(ndcm_absent OBJECT rdmacm/absent.cpp)
    ndcm_defaults(ndcm_absent)
    target_link_libraries(ndcm_absent PRIVATE ndcm::ndi)
endif()
if(NOT NDCM_WITH_RDMACM)
    set(rdmacm rdmacm/absent.cpp)
endif()

ndcm_library(ndi
    adapter.cpp
    adapter_monitor.cpp
    address.cpp
    completion.cpp
    completion_queue.cpp
    connector.cpp
    context.cpp
    counters.cpp
    error.cpp
    faults.cpp
    listener.cpp
    memory.cpp
    options.cpp
    queue_pair.cpp
    shared_receive_queue.cpp
    units.cpp
    detail/acceptor.cpp
    detail/choice.cpp
    detail/connection.cpp
    detail/connection_dial.cpp
    detail/cq.cpp
    detail/environment.cpp
    detail/explain.cpp
    detail/fabric.cpp
    detail/failure.cpp
    detail/fork.cpp
    detail/monitor.cpp
    detail/network.cpp
    detail/nic.cpp
    detail/poller.cpp
    detail/qp.cpp
    detail/qp_post.cpp
    detail/reactor.cpp
    detail/reserve.cpp
    detail/runtime.cpp
    detail/srq.cpp
    detail/stated_reason.cpp
    detail/work.cpp
    detail/workers.cpp
    roce/capture.cpp
    roce/device.cpp
    roce/icrc.cpp
    roce/impairment.cpp
    roce/link.cpp
    roce/liveness.cpp
    roce/memory_map.cpp
    roce/nic.cpp
    roce/packet.cpp
    roce/page_check.cpp
    roce/peer.cpp
    roce/qp.cpp
    roce/rc/keys.cpp
    roce/rc/packet.cpp
    roce/rc/peer_window.cpp
    roce/rc/requester.cpp
    roce/rc/requester_responses.cpp
    roce/rc/requester_timers.cpp
    roce/rc/responder.cpp
    roce/socket.cpp
    roce/stack.cpp
    roce/train.cpp
    ${rdmacm})
ndcm_expose_folder(ndcm_ndi PUBLIC)
target_link_libraries(ndcm_ndi
    PUBLIC ndcm::cep Threads::Threads $<BUILD_INTERFACE:Boost::headers>
        # One who asks only for the layers above may have no Boost.
        $<INSTALL_INTERFACE:$<TARGET_NAME_IF_EXISTS:Boost::headers>>
    PRIVATE fmt::fmt PkgConfig::NDCM_ISAL)
if(NDCM_WITH_RDMACM)
    target_link_libraries(ndcm_ndi PRIVATE PkgConfig::NDCM_RDMA)
endif()
