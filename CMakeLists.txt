cmake_minimum_required(VERSION 3.25)
project(ndcm VERSION 0.1.0 LANGUAGES C CXX
    DESCRIPTION "An RDMA connection manager in the NetworkDirect style")

option(NDCM_CEP_ONLY "Build only ndcm::cep and ndcm::cep_testing, which need no packages" OFF)
option(NDCM_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(NDCM_BUILD_CLI "Build the ndcm program" ${PROJECT_IS_TOP_LEVEL})
option(NDCM_WERROR "Treat warnings as errors" OFF)

include(cmake/targets.cmake)

add_subdirectory(cep)
if(NDCM_CEP_ONLY)
    return()
endif()

include(cmake/dependencies.cmake)
add_subdirectory(ndi)
add_subdirectory(uapi)
add_subdirectory(ioctl)
add_subdirectory(compat)
if(NDCM_BUILD_CLI OR NDCM_BUILD_TESTS)
    add_subdirectory(cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/install.cmake)
endif()

if(NDCM_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()
