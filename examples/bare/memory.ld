/* The kernel and the guest's image take the first half of RAM, and the runtime gets the second. */
MEMORY { image : ORIGIN = 0x40200000, LENGTH = 62M }
