option(NDCM_FUZZ "Link the targets in tests/fuzz with libFuzzer; scripts/fuzz sets this" OFF)

add_library(fuzz_seeded OBJECT seeded.cpp)
target_compile_features(fuzz_seeded PRIVATE cxx_std_20)
ndcm_defaults(fuzz_seeded)

# Adds fuzz_NAME, from NAME_fuzzer.cpp and the libraries that follow. Without libFuzzer it is a
# test, which runs on seeded inputs.
function(ndcm_fuzzer name)
    add_executable(fuzz_${name} ${name}_fuzzer.cpp)
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
    ndcm_defaults(fuzz_${name})
    if(NDCM_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_seeded)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name})
        set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
    endif()
endfunction()

ndcm_fuzzer(address ndcm::ndi)
ndcm_fuzzer(cm cep_check)
ndcm_fuzzer(frame ndcm::cep)
ndcm_fuzzer(ioctl ioctl_bench)
ndcm_fuzzer(rc ndi_modules)
