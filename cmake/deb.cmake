# One Debian package with everything. scripts/package makes it.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ndcm developers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "The libraries, their headers and the ndcm program. It runs on librdmacm or,
with no hardware, on RoCEv2 in user space.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ${BUILD_SHARED_LIBS})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# The libraries that ours load are found by looking. Asio's types are in our interface, so a program
# must be compiled with the Boost that we were.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
if(NOT BUILD_SHARED_LIBS)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libfmt-dev, libisal-dev, pkg-config")
endif()
if(NOT BUILD_SHARED_LIBS AND NDCM_WITH_RDMACM)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", librdmacm-dev, libibverbs-dev")
endif()
if(NDCM_WITH_RDMACM)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ibverbs-providers)
endif()
include(CPack)
