# What scripts/bench runs beside `ndcm bench`.
add_executable(bench_sockets sockets.cpp)
target_compile_features(bench_sockets PRIVATE cxx_std_20)
target_link_libraries(bench_sockets PRIVATE PkgConfig::NDCM_ISAL)
ndcm_defaults(bench_sockets)

add_executable(bench_nd nd.cpp)
target_compile_features(bench_nd PRIVATE cxx_std_20)
target_link_libraries(bench_nd PRIVATE ndcm::compat)
ndcm_defaults(bench_nd)

if(NDCM_WITH_RDMACM)
    add_executable(bench_work work/connections.cpp work/main.cpp work/null_device.cpp
        work/writes.cpp work/writes_c.cpp work/writes_nd.cpp)
    target_compile_features(bench_work PRIVATE cxx_std_20)
    target_link_libraries(bench_work PRIVATE ndcm::compat ndcm::ioctl ndcm::ndi PkgConfig::NDCM_RDMA)
    ndcm_defaults(bench_work)
    # Win32's names and rdma-core's would each clash with the others' in one batch.
    set_source_files_properties(work/null_device.cpp work/writes_nd.cpp
        PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
