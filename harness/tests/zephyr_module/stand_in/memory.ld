ENTRY(reset)
SECTIONS
{
    .text FLASH_AT : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) data_image = .; }
    .data RAM_AT : AT(data_image) { data_start = .; *(.data*) data_end = .; }
    .bss (NOLOAD) : { *(.bss*) end = .; }
}
