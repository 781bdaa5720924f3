// Threads run on SP_EL0 and handlers on SP_EL1, so a handler has a stack even when a thread has overflowed its own.
// TPIDR_EL1 points at the running thread's Context. Every exception from a thread saves all of it, and the handler
// answers with the Context to resume, which is the only way that threads are switched.

.macro from_thread handler
    .balign 0x80
    stp x0, x1, [sp, #-16]!
    adr x1, \handler
    b save_context
.endm

.macro from_handler
    .balign 0x80
    mrs x0, elr_el1
    b {on_kernel_fault}
.endm

.macro pairs operation, kind, base, stride, first, second, rest:vararg
    \operation \kind\first, \kind\second, [x0, #\base + \first * \stride]
    .ifnb \rest
        pairs \operation, \kind, \base, \stride, \rest
    .endif
.endm

.macro most_registers operation
    pairs \operation, x, 0, 8, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29
    pairs \operation, q, {VECTORS}, 16, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    pairs \operation, q, {VECTORS}, 16, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
.endm

.section .text.vectors, "ax"
.balign 0x800
.global exception_vectors
exception_vectors:
    from_thread synchronous
    from_thread interrupt
    from_thread synchronous
    from_thread synchronous
    .rept 12
    from_handler
    .endr

synchronous:
    b {on_synchronous}
interrupt:
    b {on_interrupt}

save_context:
    mrs x0, tpidr_el1
    most_registers stp
    ldp x2, x3, [sp], #16
    stp x2, x3, [x0]
    mrs x2, sp_el0
    stp x30, x2, [x0, #30 * 8]
    mrs x2, elr_el1
    mrs x3, spsr_el1
    stp x2, x3, [x0, #{PC}]
    mrs x2, tpidr_el0
    mrs x3, fpsr
    stp x2, x3, [x0, #{LOCAL}]
    mov x29, #0
    blr x1

.global resume_context
resume_context:
    msr tpidr_el1, x0
    ldp x2, x3, [x0, #{LOCAL}]
    msr tpidr_el0, x2
    msr fpsr, x3
    ldp x2, x3, [x0, #{PC}]
    msr elr_el1, x2
    msr spsr_el1, x3
    ldp x30, x2, [x0, #30 * 8]
    msr sp_el0, x2
    most_registers ldp
    ldp x0, x1, [x0]
    eret
