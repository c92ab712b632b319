ndcm_suite(win32_tests
    SOURCES
        helpers_test.cpp
        overlapped_test.cpp
        program_test.cpp
        system_test.cpp
        text_test.cpp
        wait_test.cpp
    LINKS ndcm::compat
    # One program has the archive twice, as has any that links it into a library too.
    ENVIRONMENT ASAN_OPTIONS=detect_odr_violation=1)
# The suite stands in for a device, and so sees the headers in compat/win32.
target_include_directories(win32_tests PRIVATE ${PROJECT_BINARY_DIR}/compat/include)
target_compile_definitions(win32_tests PRIVATE
    NDCM_NO_OLD_SAL PROGRAMS="$<TARGET_FILE_DIR:win32_tests>")

# Adds a program that the suite runs. It is built as a legacy client would be, so with the usual
# linker.
function(win32_program name source)
    set(NDCM_FAST_LINK OFF)
    add_executable(${name} programs/${source})
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17 C_STANDARD 11)
    target_compile_definitions(${name} PRIVATE ${ARGN})
    target_link_libraries(${name} PRIVATE ndcm::compat)
    ndcm_defaults(${name})
    add_dependencies(win32_tests ${name})
endfunction()

win32_program(win32_tmain tmain.cpp NDCM_NO_OLD_SAL)
win32_program(win32_tmain_narrow tmain.cpp NDCM_NO_OLD_SAL _MBCS)
foreach(form IN ITEMS C CONST ENVIRONMENT EMPTY MISSING)
    string(TOLOWER ${form} name)
    win32_program(win32_wmain_${name} wmain.cpp FORM_${form})
endforeach()
win32_program(win32_untidy untidy.cpp)
win32_program(win32_no_startup no_startup.c)

add_library(win32_library SHARED programs/library.cpp)
target_link_libraries(win32_library PRIVATE ndcm::compat)
target_link_options(win32_library PRIVATE $<$<CXX_COMPILER_ID:GNU>:LINKER:--no-undefined>)
target_compile_definitions(win32_library PRIVATE NDCM_NO_OLD_SAL)
ndcm_defaults(win32_library)
target_link_libraries(win32_untidy PRIVATE win32_library)

add_test(NAME win32_headers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/headers.sh ${CMAKE_CXX_COMPILER}
    ${PROJECT_BINARY_DIR}/compat/generated)
