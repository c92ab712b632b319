# Installs the libraries with their public headers, the program, and the two ways to find them.
# Every path in those is relative, so that a prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/ndcm)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ndcm)

# Installs ndcm::NAME as a component, with the headers that lie directly in the folders that follow.
function(ndcm_install name)
    install(TARGETS ndcm_${name} EXPORT ${name} INCLUDES DESTINATION ${headers})
    install(EXPORT ${name} NAMESPACE ndcm:: FILE ndcm-${name}.cmake DESTINATION ${package})
    foreach(folder IN LISTS ARGN)
        file(GLOB public CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.hpp)
        install(FILES ${public} DESTINATION ${headers}/${folder})
    endforeach()
    if(BUILD_SHARED_LIBS AND NOT name MATCHES "^(uapi|ndi_testing)$")
        set_target_properties(ndcm_${name} PROPERTIES INSTALL_RPATH $ORIGIN)
    endif()
endfunction()

function(ndcm_pkg_config name description requires cflags libs)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
        BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE includes)
    configure_file(cmake/ndcm.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# What only an archive leaves to the program's link.
if(NOT BUILD_SHARED_LIBS)
    set(runtime "-lstdc++ -lm")
    set(below_ndi "fmt libisal")
    if(NDCM_WITH_RDMACM)
        string(APPEND below_ndi " librdmacm libibverbs")
    endif()
    set(below_ioctl ndcm-ndi)
endif()

set(components cep cep_testing)
ndcm_install(cep cep)
ndcm_install(cep_testing cep/testing)
ndcm_pkg_config(ndcm-cep "The protocol of an RDMA connection manager, without I/O" ""
    "-I\${includedir}" "-lndcm_cep ${runtime}")
ndcm_pkg_config(ndcm-cep-testing "Two connection managers on a simulated link" ndcm-cep
    "" -lndcm_cep_testing)

if(NOT NDCM_CEP_ONLY)
    list(APPEND components ndi ndi_testing uapi ioctl compat)
    ndcm_install(ndi ndi)
    ndcm_install(ndi_testing ndi/testing)
    ndcm_install(uapi uapi uapi/layout)
    ndcm_install(ioctl)
    ndcm_install(compat)
    install(DIRECTORY compat/include/ ${PROJECT_BINARY_DIR}/compat/generated/
        DESTINATION ${headers}/compat PATTERN .clang-tidy EXCLUDE)
    target_include_directories(ndcm_compat INTERFACE $<INSTALL_INTERFACE:${headers}/compat>)

    ndcm_pkg_config(ndcm-ndi "RDMA connections under Boost.Asio" "ndcm-cep ${below_ndi}"
        "" "-lndcm_ndi -pthread")
    ndcm_pkg_config(ndcm-ioctl "ndcm's C interface" "${below_ioctl}" "-I\${includedir}" -lndcm_ioctl)
    ndcm_pkg_config(ndcm-compat "NetworkDirect and its Win32, on Linux" ndcm-ioctl
        "-isystem\${includedir}/compat -D_DEFAULT_SOURCE=" "-lndcm_compat -pthread")
endif()

# It is preloaded and never linked, so it lies off the linker's path. cli/ knows the folder.
if(TARGET ndcm_verbs)
    list(APPEND components verbs)
    set_target_properties(ndcm_verbs PROPERTIES EXPORT_NAME verbs)
    install(TARGETS ndcm_verbs EXPORT verbs LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ndcm)
    install(EXPORT verbs NAMESPACE ndcm:: FILE ndcm-verbs.cmake DESTINATION ${package})
endif()

configure_file(cmake/ndcm-config.cmake.in ndcm-config.cmake @ONLY)
# A program that is written for one release works with every later one.
write_basic_package_version_file(ndcm-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ndcm-config.cmake ${PROJECT_BINARY_DIR}/ndcm-config-version.cmake
    DESTINATION ${package})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# These files ask the program for its script when a shell first needs it. So the build never runs
# the program, which a cross build could not do.
function(ndcm_install_completion)
    set(data ${CMAKE_INSTALL_DATADIR})
    set(zsh site-functions)
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
        set(zsh vendor-completions) # Debian's zsh has site-functions only under /usr/local.
    endif()
    install(FILES cli/completion/load.bash DESTINATION ${data}/bash-completion/completions RENAME ndcm)
    install(FILES cli/completion/load.zsh DESTINATION ${data}/zsh/${zsh} RENAME _ndcm)
    install(FILES cli/completion/load.fish DESTINATION ${data}/fish/vendor_completions.d RENAME ndcm.fish)
endfunction()

if(TARGET ndcm_cli)
    install(TARGETS ndcm_cli)
    ndcm_install_completion()
    install(FILES docs/ndcm.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
    install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR}
        PATTERN ndcm.1 EXCLUDE PATTERN .clang-tidy EXCLUDE REGEX "examples/CMakeLists\\.txt$" EXCLUDE)
    if(BUILD_SHARED_LIBS)
        cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
            BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libraries)
        set_target_properties(ndcm_cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
    endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT NDCM_CEP_ONLY)
    include(cmake/deb.cmake)
endif()
