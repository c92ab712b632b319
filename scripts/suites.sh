# Running a build's test suites. For other scripts to source.
# shellcheck shell=bash

# usage: run_suites BUILD_DIR [CTEST_ARGUMENT...]
run_suites() {
    # One more than there are processors, because many tests wait for a timer.
    ctest --test-dir "$1" --parallel $(($(nproc) + 1)) --output-on-failure --no-tests=error \
        --no-label-summary --output-junit results.xml "${@:2}"

    # ctest counts a skip as a success, and keeps the reason to itself.
    if grep -q '<skipped' "$1/results.xml"; then
        echo -e "\nSome tests did not run:"
        grep -a '^SKIPPED' "$1/Testing/Temporary/LastTest.log" || true
        if [[ ${CI:-} == true ]]; then
            echo "In CI, that is a failure." >&2
            exit 1
        fi
    fi
}
