include(../harness/pytest.cmake)

ndcm_glob(sources script/*.cpp)
add_executable(cm_script ${sources})
target_compile_features(cm_script PRIVATE cxx_std_20)
target_link_libraries(cm_script PRIVATE PkgConfig::NDCM_RDMA Threads::Threads)
ndcm_defaults(cm_script)
