# A toolchain file for a Cortex-M4 with no operating system, on newlib-nano.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
foreach(language C CXX ASM)
    set(CMAKE_${language}_FLAGS_INIT "-mcpu=cortex-m4 -mthumb --specs=nano.specs")
endforeach()
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-system-arm -machine mps2-an386 -nodefaults -display none -semihosting -kernel)
