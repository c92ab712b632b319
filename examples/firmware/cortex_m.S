// What a Cortex-M needs before main(), and a console and an exit through semihosting.
    .syntax unified
    .thumb

    .equ sys_write0, 0x04
    .equ sys_exit, 0x18
    .equ application_exit, 0x20026

    .section .vectors, "a"
    .word stack_end, reset, abort, abort // The last two are NMI and hard fault.

    .text
    .global reset, console_write, abort

    .thumb_func
reset:
    ldr r0, =data_start
    ldr r1, =data_in_flash
    ldr r2, =data_size
    bl memcpy
    ldr r0, =bss_start
    movs r1, #0
    ldr r2, =bss_size
    bl memset
    bl main
    cmp r0, #0
    bne abort
    ldr r1, =application_exit
    b stop

// The C++ library's containers call it where they would throw.
    .thumb_func
abort:
    movs r1, #0
stop:
    movs r0, #sys_exit
    bkpt 0xab
    b stop

    .thumb_func
console_write:
    mov r1, r0
    movs r0, #sys_write0
    bkpt 0xab
    bx lr
