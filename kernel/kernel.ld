/* Each group of sections starts a page, so that it can have permissions of its own. */
ENTRY(_start)

TEXT_OFFSET = 0x80000;

SECTIONS
{
    . = RAM_START + TEXT_OFFSET;
    __text_start = .;
    .text : {
        KEEP(*(.text.header))
        *(.text .text.*)
    }

    . = ALIGN(4096);
    __rodata_start = .;
    .rodata : { *(.rodata .rodata.* .got .got.*) }

    . = ALIGN(4096);
    __data_start = .;
    .data : { *(.data .data.*) }

    .bss (NOLOAD) : ALIGN(64) {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        __bss_end = .;
    }

    /* What booting needs before it knows where RAM is. None of it is assumed to be zero. */
    .boot (NOLOAD) : ALIGN(4096) {
        /* What the last boot noted for this one. */
        __kept = .;
        . += 8192;
        __root_table = .;
        . += 4096;
        __low_table = .;
        . += 4096;
        __kernel_directory = .;
        . += 4096;
        __kernel_leaves = .;
        . += 8 * 4096;
        __spare_tables = .;
        . += 48 * 4096;
        __boot_stack = .;
        . += 32 * 1024;
    }
    __image_end = .;

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}

__image_size = __image_end - __text_start;
ASSERT(__image_end - RAM_START <= 8 * 0x200000, "the kernel is larger than its boot page tables can map")
