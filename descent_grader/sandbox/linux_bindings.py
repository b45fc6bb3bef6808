"""ctypes bindings of the Linux system calls that the sandbox needs."""

import ctypes
import os
from pathlib import Path
from typing import BinaryIO

CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

_MS_NOSUID, _MS_NODEV, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x2, 0x4, 0x1000, 0x4000, 0x40000
_MNT_DETACH = 0x2
_MFD_CLOEXEC = 0x1
_MOUNT_ATTR_RDONLY, _MOUNT_ATTR_NOSUID = 0x1, 0x2
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
_SYS_CLOSE_RANGE, _SYS_MOUNT_SETATTR = 436, 442  # on every architecture
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _BPF_INSTRUCTION_BYTES = 22, 2, 8

_libc = ctypes.CDLL(None, use_errno=True)


class _BpfProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _call_libc(name: str, *arguments: object) -> int:
    c_arguments = (
        ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments
    )
    result: int = getattr(_libc, name)(*c_arguments)
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, f"{name}: {os.strerror(error_number)}")
    return result


def unshare(flags: int) -> None:
    _call_libc("unshare", flags)


def set_namespace(descriptor: int, namespace_type: int) -> None:
    _call_libc("setns", descriptor, namespace_type)


def close_range(first_descriptor: int, last_descriptor: int) -> None:
    """Unlike `os.closerange` in a build for an old libc, this is one call, not one for each."""
    if first_descriptor <= last_descriptor:
        _call_libc("syscall", _SYS_CLOSE_RANGE, first_descriptor, last_descriptor, 0)


def create_memory_file() -> BinaryIO:
    return os.fdopen(_call_libc("memfd_create", b"sandbox", _MFD_CLOEXEC), "w+b")


def make_mounts_private() -> None:
    _call_libc("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)


def mount_tmpfs(target: Path, size_bytes: int, inode_count: int) -> None:
    options = f"size={size_bytes},nr_inodes={inode_count},mode=777".encode("ascii")
    _call_libc("mount", b"tmpfs", bytes(target), b"tmpfs", _MS_NOSUID | _MS_NODEV, options)


def bind_mount(source: Path, target: Path) -> None:
    _call_libc("mount", bytes(source), bytes(target), None, _MS_BIND | _MS_REC, None)


def make_read_only(mount_point: Path) -> None:
    """Make `mount_point` and all its submounts read-only and nosuid."""
    attributes = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_RDONLY | _MOUNT_ATTR_NOSUID)
    size_bytes = ctypes.sizeof(attributes)
    _call_libc(
        "syscall",
        _SYS_MOUNT_SETATTR,
        _AT_FDCWD,
        bytes(mount_point),
        _AT_RECURSIVE,
        attributes,
        size_bytes,
    )


def pivot_root(new_root: Path) -> None:
    """Make `new_root` the root and, unlike chroot, unmount the old root."""
    os.chdir(new_root)
    _call_libc("pivot_root", b".", b".")
    _call_libc("umount2", b".", _MNT_DETACH)
    os.chdir("/")


def load_seccomp_filter(bpf: bytes) -> None:
    program = _BpfProgram(len(bpf) // _BPF_INSTRUCTION_BYTES, bpf)
    _call_libc("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(program), 0, 0)
