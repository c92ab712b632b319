# What the layers above cep need. scripts/demo installs these on Debian.

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(NDCM_ISAL REQUIRED IMPORTED_TARGET libisal)
if(NDCM_WITH_RDMACM)
    pkg_check_modules(NDCM_RDMA IMPORTED_TARGET librdmacm libibverbs)
    if(NOT NDCM_RDMA_FOUND)
        message(FATAL_ERROR "rdma-core is missing. Install librdmacm-dev and libibverbs-dev, or "
            "do with the roce fabric alone: -DNDCM_WITH_RDMACM=OFF")
    endif()
endif()
