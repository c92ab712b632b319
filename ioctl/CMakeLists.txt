ndcm_library(ioctl
    abi.cpp
    address.cpp
    owner_lock.cpp
    device.cpp
    engine.cpp
    file.cpp
    post.cpp
    status_error.cpp
    session.cpp
    abi/ibal.cpp
    abi/ibal_resources.cpp
    abi/nd.cpp
    abi/query.cpp
    objects/adapter.cpp
    objects/connector.cpp
    objects/listener.cpp
    objects/memory.cpp
    objects/qp.cpp
    objects/queues.cpp)
# The tables name their functions alike.
set_source_files_properties(abi/nd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Its users see only the C headers, and need no C++20.
ndcm_expose_folder(ndcm_ioctl PRIVATE)
target_link_libraries(ndcm_ioctl PUBLIC ndcm::uapi PRIVATE ndcm::ndi)
