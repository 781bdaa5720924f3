// From the firmware to Rust. No Rust runs, and no stack is touched, until the MMU and the caches are on: before that,
// exclusive and unaligned accesses fail on real cores, and other cores' caches can hide what is written.

.macro address register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm

// Fills leaf entries at x1 for the pages from x0 up to a symbol.
.macro map_until symbol, attributes
    address x2, \symbol
    ldr x3, =\attributes
0:  orr x4, x0, x3
    str x4, [x1], #8
    add x0, x0, #4096
    cmp x0, x2
    b.lo 0b
.endm

.section .text.header, "ax"
.global _start
_start:
    // The arm64 Image header.
    b first_core
    .word 0
    .quad TEXT_OFFSET
    .quad __image_size
    .quad 0b0010                    // little-endian, 4 KiB pages, at the start of RAM
    .quad 0, 0, 0
    .ascii "ARM\x64"
    .word 0

first_core:
    mov x19, x0
    bl enter_el1

    // Empty the first tables, dropping any stale line that would hide them once the caches are on.
    address x0, __root_table
    address x1, __spare_tables
    movi v0.16b, #0
0:  dc ivac, x0
    stp q0, q0, [x0], #32
    cmp x0, x1
    b.lo 0b
    dsb sy

    address x0, __root_table
    address x1, __low_table
    orr x4, x1, #{TABLE}
    str x4, [x0]

    address x0, _start
    address x2, __kernel_directory
    lsr x3, x0, #30
    orr x4, x2, #{TABLE}
    str x4, [x1, x3, lsl #3]

    address x1, __kernel_leaves
    address x5, __image_end
    and x3, x0, #~0x1FFFFF
    orr x4, x1, #{TABLE}
0:  ubfx x6, x3, #21, #9
    str x4, [x2, x6, lsl #3]
    add x4, x4, #4096
    add x3, x3, #0x200000
    cmp x3, x5
    b.lo 0b

    ubfx x3, x0, #12, #9
    add x1, x1, x3, lsl #3
    map_until __rodata_start, {CODE_PAGE}
    map_until __data_start, {READ_ONLY_PAGE}
    map_until __image_end, {DATA_PAGE}
    bl enable_mmu

    address x0, __image_end
    mov sp, x0
    address x0, __bss_start
    mov w1, #0
    address x2, __bss_end
    sub x2, x2, x0
    bl memset

    mov x0, x19
    mov x29, #0
    bl kernel_main

.global other_core
other_core:
    bl enter_el1
    bl enable_mmu
    mrs x0, mpidr_el1
    and x0, x0, #0xFF
    address x1, {EXCEPTION_STACKS}
    ldr x1, [x1, x0, lsl #3]
    mov sp, x1
    mov x29, #0
    bl {other_core_main}

// Returns in EL1 on SP_EL1, with interrupts masked, vectors installed and floating point enabled.
enter_el1:
    msr daifset, #0xF
    ldr x0, =0x30D00800             // SCTLR_EL1 with everything off
    msr sctlr_el1, x0
    mov x0, #(0b11 << 20)
    msr cpacr_el1, x0
    address x0, exception_vectors
    msr vbar_el1, x0
    isb
    mrs x0, CurrentEL
    cmp x0, #(2 << 2)
    b.eq 0f
    msr spsel, #1
    ret

0:  mov x0, #(1 << 31)              // EL1 is AArch64
    msr hcr_el2, x0
    mov x0, #0b11                   // EL1 may use the timers
    msr cnthctl_el2, x0
    msr cntvoff_el2, xzr
    mov x0, #0x33FF                 // nothing traps to EL2
    msr cptr_el2, x0
    msr hstr_el2, xzr
    msr vttbr_el2, xzr
    mrs x0, midr_el1
    msr vpidr_el2, x0
    mrs x0, mpidr_el1
    msr vmpidr_el2, x0
    mov x0, #0x3C5                  // EL1 on SP_EL1, all masked
    msr spsr_el2, x0
    msr elr_el2, x30
    eret

enable_mmu:
    ldr x0, ={MAIR}
    msr mair_el1, x0
    ldr x0, ={TCR}
    msr tcr_el1, x0
    address x0, __root_table
    msr ttbr0_el1, x0
    dsb sy
    isb
    tlbi vmalle1
    ic iallu
    dsb nsh
    isb
    ldr x0, ={SCTLR}
    msr sctlr_el1, x0
    isb
    ret

.ltorg
