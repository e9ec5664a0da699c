#ifndef NPUCHECK_LPUART_H
#define NPUCHECK_LPUART_H

/* Set up the clock, the pins and LPUART4 for 8N1 at NPUCHECK_BAUD. */
void npucheck_lpuart_init(void);

#endif
