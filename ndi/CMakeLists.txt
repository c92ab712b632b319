# Only this part sees rdma-core.
add_library(ndcm_rdmacm OBJECT
    rdmacm/abilities.cpp
    rdmacm/bounce.cpp
    rdmacm/channel.cpp
    rdmacm/cq.cpp
    rdmacm/hardware.cpp
    rdmacm/library_context.cpp
    rdmacm/link.cpp
    rdmacm/memory.cpp
    rdmacm/native.cpp
    rdmacm/port.cpp
    rdmacm/probe.cpp
    rdmacm/provider.cpp
    rdmacm/qp.cpp
    rdmacm/qp_base.cpp
    rdmacm/receives.cpp
    rdmacm/work_request.cpp)
ndcm_expose_folder(ndcm_rdmacm PRIVATE)
ndcm_warnings(ndcm_rdmacm)
set_target_properties(ndcm_rdmacm PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(ndcm_rdmacm PRIVATE ndcm::cep Boost::headers fmt::fmt PkgConfig::RDMA)

ndcm_library(ndi
    adapter.cpp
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
    detail/choice.cpp
    detail/connection.cpp
    detail/connection_dial.cpp
    detail/cq.cpp
    detail/environment.cpp
    detail/explain.cpp
    detail/fabric.cpp
    detail/failure.cpp
    detail/network.cpp
    detail/nic.cpp
    detail/qp.cpp
    detail/qp_post.cpp
    detail/runtime.cpp
    detail/srq.cpp
    detail/work.cpp
    detail/workers.cpp
    roce/capture.cpp
    roce/device.cpp
    roce/icrc.cpp
    roce/impairment.cpp
    roce/link.cpp
    roce/lookout.cpp
    roce/nic.cpp
    roce/packet.cpp
    roce/qp.cpp
    roce/rc/keys.cpp
    roce/rc/packet.cpp
    roce/rc/requester.cpp
    roce/rc/requester_responses.cpp
    roce/rc/responder.cpp
    roce/socket.cpp
    roce/stack.cpp)
ndcm_expose_folder(ndcm_ndi PUBLIC)
target_link_libraries(ndcm_ndi
    PUBLIC ndcm::cep Boost::headers Threads::Threads
    PRIVATE ndcm_rdmacm fmt::fmt PkgConfig::ISAL)
