// The compiler's own memory routines assume that unaligned accesses fault, and move at most a word at a time. With the
// MMU on, these move 32 or 64 bytes a step, and cover ragged ends with accesses that overlap.

.section .text.bytes, "ax"

.global memcpy
.global memmove
memcpy:
memmove:
    add x4, x1, x2
    add x5, x0, x2
    cmp x2, #16
    b.lo 2f
    cmp x2, #32
    b.hi 1f
    ldr q0, [x1]
    ldur q1, [x4, #-16]
    str q0, [x0]
    stur q1, [x5, #-16]
    ret
    // Both ends are read first and written last, so the loops may stop short of them and the ranges may overlap.
1:  ldp q0, q1, [x1]
    ldp q2, q3, [x4, #-32]
    subs x6, x2, #64
    b.ls 7f
    sub x3, x0, x1
    cmp x3, x2
    b.lo 6f
    mov x3, x0
5:  ldp q4, q5, [x1, #32]!
    stp q4, q5, [x3, #32]!
    subs x6, x6, #32
    b.hi 5b
7:  stp q0, q1, [x0]
    stp q2, q3, [x5, #-32]
    ret
6:  sub x4, x4, #32
    sub x3, x5, #32
5:  ldp q4, q5, [x4, #-32]!
    stp q4, q5, [x3, #-32]!
    subs x6, x6, #32
    b.hi 5b
    b 7b
2:  tbz x2, #3, 3f
    ldr x6, [x1]
    ldur x7, [x4, #-8]
    str x6, [x0]
    stur x7, [x5, #-8]
    ret
3:  tbz x2, #2, 4f
    ldr w6, [x1]
    ldur w7, [x4, #-4]
    str w6, [x0]
    stur w7, [x5, #-4]
    ret
4:  cbz x2, 0f
    lsr x3, x2, #1
    ldrb w6, [x1]
    ldrb w7, [x1, x3]
    ldurb w8, [x4, #-1]
    strb w6, [x0]
    strb w7, [x0, x3]
    sturb w8, [x5, #-1]
0:  ret

.global memset
memset:
    dup v0.16b, w1
    add x5, x0, x2
    cmp x2, #16
    b.lo 2f
    str q0, [x0]
    stur q0, [x5, #-16]
    cmp x2, #32
    b.ls 0f
    str q0, [x0, #16]
    stur q0, [x5, #-32]
    cmp x2, #64
    b.ls 0f
    stp q0, q0, [x0, #32]
    stp q0, q0, [x5, #-64]
    cmp x2, #128
    b.ls 0f
    and x3, x0, #~63
    sub x5, x5, #128
    // Zeroing whole lines spares the cache from fetching them, where a line is known to be 64 bytes.
    tst w1, #0xFF
    b.ne 1f
    mrs x4, dczid_el0
    cmp x4, #4
    b.ne 1f
5:  add x3, x3, #64
    dc zva, x3
    cmp x3, x5
    b.lo 5b
    ret
1:  stp q0, q0, [x3, #64]!
    stp q0, q0, [x3, #32]
    cmp x3, x5
    b.lo 1b
0:  ret
2:  tbz x2, #3, 3f
    str d0, [x0]
    stur d0, [x5, #-8]
    ret
3:  tbz x2, #2, 4f
    str s0, [x0]
    stur s0, [x5, #-4]
    ret
4:  cbz x2, 0b
    lsr x3, x2, #1
    strb w1, [x0]
    strb w1, [x0, x3]
    sturb w1, [x5, #-1]
    ret

.global memcmp
.global bcmp
memcmp:
bcmp:
    subs x2, x2, #8
    b.lo 2f
1:  ldr x3, [x0], #8
    ldr x4, [x1], #8
    cmp x3, x4
    b.ne 3f
    subs x2, x2, #8
    b.hi 1b
    ldr x3, [x0, x2]
    ldr x4, [x1, x2]
3:  rev x3, x3
    rev x4, x4
    cmp x3, x4
    cset w0, ne
    cneg w0, w0, lo
    ret
2:  adds x2, x2, #8
    b.eq 5f
4:  ldrb w3, [x0], #1
    ldrb w4, [x1], #1
    subs x2, x2, #1
    ccmp w3, w4, #0, ne
    b.eq 4b
    sub w0, w3, w4
    ret
5:  mov w0, #0
    ret
