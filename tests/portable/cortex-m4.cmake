# 32 bits and no operating system, under qemu-system-arm.
include(${CMAKE_CURRENT_LIST_DIR}/../../examples/firmware/cortex-m4.cmake)
set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "")
