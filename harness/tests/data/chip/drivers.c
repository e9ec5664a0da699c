/* For an archive. Nothing but the vector table refers to these. */
extern volatile int handled, handler_hangs;

void PQ_IRQHandler(void) { handled += 1; }
void PQ_DriverIRQHandler(void) { handled += 1000; }
void NPU_DriverIRQHandler(void) { handled += 10; }

void Interrupt20_Handler(void)
{
    while (handler_hangs) { }
    handled += 100;
}
