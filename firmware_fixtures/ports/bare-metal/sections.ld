/* RAM holds, from the bottom: stack, bss, data, heap, and what is left for the agent's buffers. With the
 * stack at the bottom, an overflow leaves RAM instead of corrupting the agent.
 * NPUCHECK_STACK_SIZE and NPUCHECK_HEAP_SIZE come from the command line. */
ENTRY(npucheck_reset_entry)

/* At each reset QEMU writes the image to RAM again, and so forgets all that it has translated. Where
 * memory.ld names a store, the image goes there, and npucheck_restore_code copies only what differs. */
npucheck_store_offset = DEFINED(npucheck_store) ? npucheck_store - ORIGIN(FLASH) : 0;

SECTIONS
{
    .npucheck_boot : {
        KEEP(*(.npucheck_vectors))
        /* The first kilobyte is closed where it lies at 0, to catch null pointers. */
        . = ALIGN(1024);
        *(.npucheck_boot)
        . = ALIGN(1024);
    } > FLASH

    .text : AT(ADDR(.text) + npucheck_store_offset) {
        npucheck_code_start = .;
        /* Here a change of the code does not move it, so it need not be programmed again. */
        *(.rodata.npucheck_hal_model .rodata.npucheck_flash_model)
        *(.text .text.*)
        /* The line above has placed these, each before its file. */
        KEEP(*(.text.npucheck_page_break))
        *(.rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
        npucheck_init_array_start = .;
        KEEP(*(.preinit_array))
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        npucheck_init_array_end = .;
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The first values of thread-local variables, which live in npucheck_tls_block. */
    .tdata : ALIGN(16) { *(.tdata .tdata.*) } > FLASH
    .tbss : { *(.tbss .tbss.* .tcommon) } > FLASH
    npucheck_tls_image = ADDR(.tdata);
    npucheck_tls_image_end = npucheck_tls_image + SIZEOF(.tdata);

    .stack (NOLOAD) : {
        npucheck_stack_bottom = .;
        . = ALIGN(. + NPUCHECK_STACK_SIZE, 16);
        npucheck_stack_top = .;
    } > RAM

    .bss (NOLOAD) : {
        npucheck_bss_start = .;
        . = ALIGN(MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)));
        npucheck_tls_block = .;
        . += SIZEOF(.tdata) + ALIGNOF(.tbss) + SIZEOF(.tbss);
        *(.bss .bss.* .sbss .sbss.* COMMON .noinit .noinit.*)
        . = ALIGN(8);
        npucheck_bss_end = .;
    } > RAM

    .data : ALIGN(8) {
        npucheck_data_start = .;
        /* Whatever its name: code for an NPU often puts tables in sections of its own. */
        INPUT_SECTION_FLAGS(SHF_ALLOC & SHF_WRITE) *(*)
        . = ALIGN(8);
        npucheck_data_end = .;
    } > RAM AT > FLASH
    npucheck_data_image = LOADADDR(.data);

    .heap (NOLOAD) : {
        npucheck_heap_start = .;
        . = ALIGN(. + NPUCHECK_HEAP_SIZE, 16);
        npucheck_heap_end = .;
    } > RAM AT > RAM

    ASSERT(npucheck_data_image + SIZEOF(.data) <= ORIGIN(FLASH) + LENGTH(FLASH),
           "the image does not fit in flash, which holds the code and any model of --model or [profile.npu_hal]: name a smaller model or fewer apis, or use a larger target")

    npucheck_free_start = npucheck_heap_end;
    npucheck_free_end = ORIGIN(RAM) + LENGTH(RAM);
    ASSERT(npucheck_free_start + 10K <= npucheck_free_end,
           "the code under test leaves under 10 KB of RAM for the agent: shrink its static buffers, lower stack or heap in [targets.<name>], or use a larger target")
}
