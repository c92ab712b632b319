include(../harness/pytest.cmake)

ndcm_glob(sources script/*.cpp)
add_executable(cm_script ${sources})
target_compile_features(cm_script PRIVATE cxx_std_20)
target_link_libraries(cm_script PRIVATE PkgConfig::NDCM_RDMA Threads::Threads)
ndcm_defaults(cm_script)

add_executable(run_refusals refusals.c)
target_link_libraries(run_refusals PRIVATE PkgConfig::NDCM_RDMA)
# Under clang's sanitizers the library needs their C++ runtime from the program.
set_target_properties(run_refusals PROPERTIES LINKER_LANGUAGE CXX)

add_executable(run_dual_stack dual_stack.c)
target_link_libraries(run_dual_stack PRIVATE PkgConfig::NDCM_RDMA)

# It does not link rdma-core.
add_executable(run_loader loader.c)
target_link_libraries(run_loader PRIVATE ${CMAKE_DL_LIBS})
target_link_options(run_loader PRIVATE LINKER:--enable-new-dtags)
set_target_properties(run_loader PROPERTIES BUILD_RPATH $ORIGIN/plugins)

foreach(target IN ITEMS run_dual_stack run_refusals run_loader)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    ndcm_defaults(${target})
endforeach()

if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    # An instrumented library can be preloaded only into programs that are built the same way.
    ndcm_add_pytest(run OPTIONS -k "test_script.py or test_own_suite or out_of_scope_gives")
else()
    ndcm_add_pytest(run OPTIONS -k "not test_stock_programs" PROPERTIES COST 700)
    ndcm_add_pytest(run_stock OPTIONS -k test_stock_programs PROPERTIES COST 700)
endif()
