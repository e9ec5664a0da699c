SECTIONS
{
    PrgCode 0 : { *(.text*) . = ALIGN(4); }
    DevDscr : { *(DevDscr) }
}
