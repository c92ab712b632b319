# Programs of their own, so that scripts/soak can give them more to do. See docs/assurance.md.
add_library(cep_check STATIC inspector.cpp invariant_checker.cpp)
target_include_directories(cep_check PUBLIC .)
target_link_libraries(cep_check PUBLIC ndcm::cep ndcm_cep_detail)
ndcm_defaults(cep_check)

add_executable(cep_explore explore.cpp model_node.cpp)
add_executable(cep_simulate simulate.cpp simulation.cpp simulation_user.cpp)
foreach(program cep_explore cep_simulate)
    target_link_libraries(${program} PRIVATE cep_check ndcm::cep_testing)
    ndcm_defaults(${program})
endforeach()

add_test(NAME cep_explore_one COMMAND cep_explore connects=1 faults=3)
add_test(NAME cep_explore_two COMMAND cep_explore connects=2 faults=0)
add_test(NAME cep_simulate COMMAND cep_simulate connections=4000 replay=1)
set_tests_properties(cep_explore_one cep_explore_two cep_simulate PROPERTIES TIMEOUT 300)
