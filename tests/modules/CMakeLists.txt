include(../harness/pytest.cmake)

# Each target's include path, one line for each, as the compiler gets it.
set(paths "")
foreach(target IN ITEMS ndcm_cep ndi_base ndi_os ndi_rc ndi_verbs ndi_cm ndi_roce ndi_rdmacm
        ndi_testing ndcm_ndi ndcm_ioctl ndcm_compat ndcm_verbs ndcm_cli)
    string(APPEND paths "${target}=$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>\n")
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/include_paths.txt CONTENT "${paths}")

ndcm_add_pytest(modules)
