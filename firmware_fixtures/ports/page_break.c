/* The build links this again before each file under test, which then starts a page. QEMU's pages
 * have 1 KB on a Cortex-M, and a loop that crosses from one to the next takes twice as long. */
__asm__(".pushsection .text.npucheck_page_break, \"ax\"\n .balign 1024\n .popsection");
