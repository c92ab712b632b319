# What scripts/bench runs beside `ndcm bench`.
add_executable(bench_sockets sockets.cpp)
target_compile_features(bench_sockets PRIVATE cxx_std_20)
target_link_libraries(bench_sockets PRIVATE PkgConfig::NDCM_ISAL)
ndcm_defaults(bench_sockets)

add_executable(bench_nd nd.cpp)
target_compile_features(bench_nd PRIVATE cxx_std_20)
target_link_libraries(bench_nd PRIVATE ndcm::compat)
ndcm_defaults(bench_nd)
