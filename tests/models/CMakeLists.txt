add_library(driver_model MODULE
    cm.cpp cq.cpp device.cpp drivers.cpp errors.cpp memory.cpp post.cpp qp.cpp state.cpp)
target_compile_features(driver_model PRIVATE cxx_std_20)
target_link_libraries(driver_model PRIVATE PkgConfig::NDCM_RDMA ${CMAKE_DL_LIBS})
set_target_properties(driver_model PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
ndcm_defaults(driver_model)
# It is preloaded into the system's programs too.
target_compile_options(driver_model PRIVATE -fno-sanitize=all)
target_link_options(driver_model PRIVATE -fno-sanitize=all)
