"""Every kind of target that npucheck builds for, as data.

The build, the emulator's command, `doctor`, the help and the tests all read this table. A further
Cortex-M machine of QEMU's is one `_cortex_m` line, and a `ports/<machine>/memory.ld`.
noxfile.py runs this file by itself, so it imports nothing of npucheck.
"""

from dataclasses import dataclass, replace

# What `compiler = "clang-19"` needs: lld links for bare metal, and the last has the sanitizers.
CLANG = "clang-19"
CLANG_PACKAGES = (CLANG, "lld-19", "libclang-rt-19-dev")


@dataclass(frozen=True)
class Toolchain:
    """The tools for one family of processors, and the Debian packages that hold them."""

    gcc: str
    addr2line: str
    packages: tuple[str, ...]
    optimization: str
    without_cpp_library: str
    libraries: tuple[str, ...] = ("-lm",)
    # The rest is for bare metal. `elf_machine` is an image's e_machine.
    elf_machine: int | None = None
    # What makes gcc find the C library, which clang borrows.
    library_flags: tuple[str, ...] = ()
    # What makes clang's objects fit that library.
    clang_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Emulator:
    program: str
    package: str
    machine: str
    core: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extension:
    """Instructions that are used only by a compiler that has their `header`."""

    header: str
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Platform:
    toolchain: Toolchain
    # Folders of firmware_fixtures/ports. On bare metal, the last has memory.ld.
    ports: tuple[str, ...]
    flags: tuple[str, ...] = ()
    extension: Extension | None = None
    gcc_flags: tuple[str, ...] = ()
    # For the agent and its port only.
    defines: tuple[str, ...] = ()
    stack: int = 0
    heap: int = 0
    emulator: Emulator | None = None
    # Whether each file under test starts one of QEMU's pages, which takes flash.
    breaks_pages: bool = False
    # Where the core has vectors, a pattern for objdump's text that all code which uses them has.
    vector_instruction: str = ""

    @property
    def is_host(self) -> bool:
        return self.toolchain is HOST

    @property
    def packages(self) -> tuple[str, ...]:
        emulator = (self.emulator.package,) if self.emulator else ()
        return (*emulator, *self.toolchain.packages)

    @property
    def install(self) -> str:
        return install_line(self.packages)


def install_line(packages: tuple[str, ...]) -> str:
    return f"sudo apt-get install {' '.join(packages)}"


HOST = Toolchain(
    "cc", "addr2line", ("build-essential",), "-O1", f"For C++, run: {install_line(('g++',))}"
)
ARM = Toolchain(
    "arm-none-eabi-gcc",
    "arm-none-eabi-addr2line",
    ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi"),
    "-Os",
    f"For the C++ library, run: {install_line(('libstdc++-arm-none-eabi-newlib',))}, "
    'and add "-lstdc++" to ldflags.',
    elf_machine=40,
    clang_flags=("--target=arm-none-eabi", "-fshort-enums"),
)
RISC_V = Toolchain(
    "riscv64-unknown-elf-gcc",
    "riscv64-unknown-elf-addr2line",
    ("gcc-riscv64-unknown-elf", "picolibc-riscv64-unknown-elf"),
    "-Os",
    "Debian has no C++ library for RISC-V. Use the C library's headers, such as <stdint.h>, or set "
    "`compiler` to a gcc that has one.",
    # picolibc has its mathematics in libc, and lld rejects the empty libm beside it.
    libraries=(),
    elf_machine=243,
    library_flags=("--specs=picolibc.specs",),
    clang_flags=("--target=riscv32-unknown-elf",),
)


# Where RAM is plentiful, the agent reads and writes in fewer system calls.
_LARGE_CHUNKS = f"NPUCHECK_CHUNK={16 << 10}"
# Without it gcc has no 16-bit float, unless the core computes with those. clang always has one.
_HALVES = "-mfp16-format=ieee"


def _qemu_defines(machine: str, clock_khz: int, *, is_roomy: bool = True) -> tuple[str, ...]:
    defines = f'NPUCHECK_MACHINE="{machine}"', f"NPUCHECK_CLOCK_KHZ={clock_khz}"
    return (*defines, _LARGE_CHUNKS) if is_roomy else defines


def _cortex_m(
    core: str,
    machine: str,
    clock_khz: int,
    *flags: str,
    stack: int = 256 << 10,
    heap: int = 1 << 20,
    stands_in_for: tuple[str, ...] = (),
    options: tuple[str, ...] = (),
) -> Platform:
    return Platform(
        ARM,
        ("bare-metal", "cortex-m", *stands_in_for, "qemu", machine),
        ("-mthumb", f"-mcpu={core.lower()}", *flags),
        defines=_qemu_defines(machine, clock_khz, is_roomy=heap >= 1 << 20),
        gcc_flags=(_HALVES,),
        stack=stack,
        heap=heap,
        breaks_pages=heap >= 1 << 20,
        emulator=Emulator("qemu-system-arm", "qemu-system-arm", machine, core, options),
    )


_HARD = "-mfloat-abi=hard"
_NRF51_MEMORY = (
    *("-global", f"nrf51-soc.flash-size={4 << 20}"),
    *("-global", f"nrf51-soc.sram-size={96 << 10}"),
)

PLATFORMS = {
    "sim": Platform(HOST, ("host",), defines=(_LARGE_CHUNKS,)),
    "qemu-m33": _cortex_m(
        "Cortex-M33", "mps2-an505", 20_000, _HARD, "-mfpu=fpv5-sp-d16", stands_in_for=("mcxn947",)
    ),
    "qemu-m0": _cortex_m(
        "Cortex-M0", "microbit", 16_000, stack=16 << 10, heap=16 << 10, options=_NRF51_MEMORY
    ),
    "qemu-m3": _cortex_m("Cortex-M3", "lm3s6965evb", 12_500, stack=8 << 10, heap=6 << 10),
    "qemu-m4": _cortex_m("Cortex-M4", "mps2-an386", 25_000, _HARD, "-mfpu=fpv4-sp-d16"),
    "qemu-m55": replace(
        _cortex_m("Cortex-M55", "mps3-an547", 32_000, _HARD),
        # With Helium, GNU as takes the conditional `vcvtne` for another instruction, and fails.
        gcc_flags=("-fno-if-conversion2",),
        vector_instruction=r"\tv\S+\t.*\bq[0-7]\b",
    ),
    "qemu-rv32": Platform(
        RISC_V,
        ("bare-metal", "risc-v", "qemu", "virt"),
        ("-march=rv32imafdc", "-mabi=ilp32d"),
        Extension("riscv_vector.h", ("-march=rv32imafdcv",)),
        defines=(*_qemu_defines("virt", 10_000), "NPUCHECK_VECTORS"),
        stack=256 << 10,
        heap=1 << 20,
        emulator=Emulator(
            "qemu-system-riscv32",
            "qemu-system-misc",
            "virt",
            "32-bit RISC-V core",
            ("-bios", "none"),
        ),
        vector_instruction=r"\tvseti?vli?\t",
    ),
    "frdm-mcxn947": Platform(
        ARM,
        ("bare-metal", "cortex-m", "mcxn947", "frdm-mcxn947"),
        ("-mthumb", "-mcpu=cortex-m33", _HARD, "-mfpu=fpv5-sp-d16"),
        gcc_flags=(_HALVES,),
        defines=("NPUCHECK_UART",),
        stack=16 << 10,
        heap=32 << 10,
    ),
}
# QEMU's options for them, and for Zephyr's boards.
EXACT_TIME = ("-icount", "shift=7,align=off,sleep=off")
SEMIHOSTING = ("-semihosting-config", "enable=on,target=native")
EMULATORS = {name: each.emulator for name, each in PLATFORMS.items() if each.emulator}
# The targets that need no hardware.
VIRTUAL = ("sim", *EMULATORS)
