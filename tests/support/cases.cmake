# ctest includes this when it starts, to make a test of each Catch2 case. See ndcm_suite().

# The program's listing calls this, inside ndcm_add_cases().
function(ndcm_case name spec tags)
    string(REGEX MATCHALL "[^][]+" tags "${tags}")
    if(tags MATCHES "(^|;)rdmacm(;|$)") # tests/vm runs these.
        return()
    endif()
    if(tags MATCHES "(^|;)(slow|sweep)(;|$)")
        list(REMOVE_ITEM labels quick)
    endif()
    list(APPEND labels ${tags})

    add_test("${suite}: ${name}" "${program}" --warn NoAssertions "${spec}")
    # Catch2 2 succeeds when it selects nothing.
    set_tests_properties("${suite}: ${name}" PROPERTIES
        LABELS "${labels}" ENVIRONMENT "${environment}" TIMEOUT 300
        FAIL_REGULAR_EXPRESSION "No tests ran")
endfunction()

function(ndcm_add_cases suite program labels environment)
    execute_process(COMMAND "${program}" --list-for-ctest
        OUTPUT_VARIABLE cases RESULT_VARIABLE status ERROR_QUIET TIMEOUT 60)
    if(status EQUAL 0 AND cases MATCHES "^ndcm_case")
        cmake_language(EVAL CODE "${cases}")
    else()
        # A suite that is not built, or lists nothing, fails any run that selects it.
        add_test("${suite}: listing its cases" "${program}" --list-for-ctest)
        set_tests_properties("${suite}: listing its cases" PROPERTIES
            LABELS "${labels}" TIMEOUT 60 FAIL_REGULAR_EXPRESSION ".*")
    endif()
endfunction()
