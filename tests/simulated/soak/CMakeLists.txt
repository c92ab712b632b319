# A program of its own, so that scripts/soak can give it more to do. See docs/assurance.md.
add_executable(ndi_soak end.cpp end_data.cpp main.cpp round.cpp)
target_include_directories(ndi_soak PRIVATE ../../cep/check) # For its reader of arguments.
target_link_libraries(ndi_soak PRIVATE ndcm::ndi_testing)
ndcm_defaults(ndi_soak)
ndcm_precompile(ndi_soak ${asio_headers})

add_test(NAME ndi_soak COMMAND ndi_soak rounds=1 replay=1)
set_tests_properties(ndi_soak PROPERTIES TIMEOUT 300)
