"""The other compilers that ./bazelw offers, taken from /usr/bin.

overlay.sh copies this folder to @rules_cc//toolchains.
"""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")

_BINUTILS = ["ar", "cpp", "gcov", "ld", "llvm-cov", "nm", "objcopy", "objdump", "strip"]

def gcc_toolchain(name, driver, constraints, compiler = "gcc", prefix = ""):
    """Defines the platform NAME and the toolchain NAME_toolchain.

    Args:
      name: The platform's name.
      driver: The compiler's command, which is also a link to driver.sh.
      constraints: The platform's constraint values.
      compiler: What @rules_cc//cc/compiler matches.
      prefix: Of the commands of the binary utilities.
    """
    native.platform(name = name, constraint_values = constraints)
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "local",
        abi_version = "local",
        compile_flags = ["-Wall", "-fno-omit-frame-pointer"],
        compiler = compiler,
        cpu = name,
        cxx_builtin_include_directories = ["/"],
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = ["-fuse-ld=gold", "-Wl,--as-needed"],
        opt_compile_flags = ["-O2", "-ffunction-sections", "-fdata-sections"],
        opt_link_flags = ["-Wl,--gc-sections"],
        supports_start_end_lib = True,
        target_libc = "local",
        target_system_name = name,
        tool_paths = {tool: "/usr/bin/" + prefix + tool for tool in _BINUTILS} | {"gcc": driver},
        toolchain_identifier = name,
        unfiltered_compile_flags = ["-fno-canonical-system-headers"],
    )
    cc_toolchain(
        name = name + "_cc",
        toolchain_config = name + "_config",
        **{
            kind + "_files": driver
            for kind in ["all", "compiler", "dwp", "linker", "objcopy", "strip"]
        }
    )
    native.toolchain(
        name = name + "_toolchain",
        target_compatible_with = constraints,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
