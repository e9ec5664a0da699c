"""What `npucheck init` finds out about a folder of sources. Text suggests; the compiler decides."""
