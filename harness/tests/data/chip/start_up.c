/* As a vendor's start-up file: it links only with the vendor's script, and stands in for handlers. */
extern char __StackTop[];

void Reset_Handler(void) { for (;;) { __StackTop[0] = 0; } }
__attribute__((weak)) void NPU_IRQHandler(void) { Reset_Handler(); }
__attribute__((weak)) void RTC_IRQHandler(void) { Reset_Handler(); }
