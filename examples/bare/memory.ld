/* The kernel and the guest's image take the first half of RAM, and the runtime gets the second. */
MEMORY { image : ORIGIN = 0x40200000, LENGTH = 62M }

/* aarch64-rt reaches its vectors with an `adr`, so the two must lie within 1 MiB. */
SECTIONS { .vectors : { *(.text.vector_table_* .text.*aarch64_rt*) } > image } INSERT BEFORE .text;
