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

# The libraries that ours load are found by looking.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# Only a user of ndi needs our Boost, which displaces any other version.
set(boost libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ${boost})
if(NOT BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "${boost}, libfmt-dev, libisal-dev, pkg-config")
endif()
if(NOT BUILD_SHARED_LIBS AND NDCM_WITH_RDMACM)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", librdmacm-dev, libibverbs-dev")
endif()
if(NDCM_WITH_RDMACM)
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ibverbs-providers")
endif()
include(CPack)
