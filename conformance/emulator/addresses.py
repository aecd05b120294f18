"""The emulated address space. Everything that has an address gets a region of 4 GiB to itself."""

FIRST_REGION = 0x7F00
"""The high word of the lowest address that is mapped."""
SHARED, LOCAL, CODE, SERVICES, HEAP, ZEROED, INITIALISED, FIRST_BANK = range(8)
"""The regions, counted from the first. ZEROED and INITIALISED hold a module's variables."""
BANKS = 18
FIRST_BUFFER = FIRST_BANK + BANKS

MIDDLE = 1 << 31
"""Where memory starts in its region, so that an access before its start is still traced to it."""
WINDOW = 1 << 24
"""An address in shared or local memory has 24 bits."""
STACK_TOP = 0xFFFC00
ABOVE_THE_STACK = 1024
"""Local memory goes on a little further, so a GPU does not notice an access there."""


def start_of(region: int) -> int:
    return (FIRST_REGION + region << 32) + (MIDDLE if region >= HEAP else 0)


def of_buffer(number: int) -> int:
    return start_of(FIRST_BUFFER + number)


def of_bank(number: int) -> int:
    return start_of(FIRST_BANK + number)
