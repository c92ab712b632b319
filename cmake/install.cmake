# Installs what C programs and NetworkDirect clients need. They find it with pkg-config.
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/ndcm)
install(TARGETS ndcm_cep ndcm_ndi ndcm_ioctl ndcm_compat)
install(DIRECTORY uapi DESTINATION ${headers} FILES_MATCHING PATTERN *.h)
install(DIRECTORY compat/include/ ${PROJECT_BINARY_DIR}/compat/spellings/
    DESTINATION ${headers}/compat PATTERN .clang-tidy EXCLUDE)

# Paths are relative to the file, so that a prefix can be moved.
function(ndcm_pkg_config name description requires cflags libs)
    set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${folder}
        OUTPUT_VARIABLE includes)
    configure_file(cmake/ndcm.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

ndcm_pkg_config(ndcm-ioctl "ndcm's C interface" "librdmacm libibverbs fmt libisal"
    "-I\${includedir}" "-lndcm_ioctl -lndcm_ndi -lndcm_cep -lstdc++ -lm -pthread")
ndcm_pkg_config(ndcm-compat "NetworkDirect and its Win32, on Linux" ndcm-ioctl
    "-isystem\${includedir}/compat" -lndcm_compat)
