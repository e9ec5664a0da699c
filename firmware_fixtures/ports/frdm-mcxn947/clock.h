#ifndef NPUCHECK_CLOCK_H
#define NPUCHECK_CLOCK_H

/* Run the core at NPUCHECK_CLOCK_MHZ. It uses no static data. */
void npucheck_clock_init(void);

#endif
