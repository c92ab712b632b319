/* A small Cortex-M4. QEMU's mps2-an386 has memory at these addresses. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 64K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 32K
}
ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash

    /* The stack comes first, so that an overflow is a fault. */
    .stack (NOLOAD) : { . += 4K; stack_end = .; } > ram
    .data : { *(.data*) } > ram AT > flash
    .bss (NOLOAD) : { *(.bss*) } > ram
}

data_in_flash = LOADADDR(.data);
data_start = ADDR(.data);
data_size = SIZEOF(.data);
bss_start = ADDR(.bss);
bss_size = SIZEOF(.bss);
