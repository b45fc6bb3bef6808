"""Namespaces, mounts and limits: first for the fork server, then for each worker process."""

import math
import os
import resource
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from py_landlock import AccessFs, Landlock, get_abi_version

from descent_grader.errors import UserError
from descent_grader.paths import get_package_directories
from descent_grader.sandbox import linux_bindings
from descent_grader.sandbox.interpreter import get_site_directories
from descent_grader.sandbox.jobs import MB, Job
from descent_grader.sandbox.protocol import SCRATCH_DIRECTORY, get_max_journal_bytes

_DEVICES = (Path("/dev/null"), Path("/dev/zero"), Path("/dev/urandom"))
_DEBIAN_DATA_PATHS = (
    Path("/etc/alternatives"),  # links to BLAS and LAPACK
    Path("/etc/matplotlibrc"),
    Path("/usr/share/fonts"),
    Path("/usr/share/matplotlib"),
)
"""Debian's Python packages keep these outside `dist-packages`."""
_NOBODY_UID = 65534
_MAX_SCRATCH_FILES = 4096
_MAX_OPEN_FILES = 128
_LANDLOCK_ERROR = "Landlock's rules were refused"
_NAMESPACE_ERROR = (
    "this account may not create Linux namespaces (a container's default profile forbids them, "
    "as do kernel.apparmor_restrict_unprivileged_userns=1 and user.max_user_namespaces=0)"
)


@contextmanager
def explain_failure(cause: str) -> Iterator[None]:
    """Re-raise an exception as a `UserError` whose message starts with `cause`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{cause}: {error}") from error


def require_landlock() -> None:
    """Raise UserError without Landlock. Also loads libc, which py_landlock cannot find later."""
    with explain_failure("the kernel has no Landlock (Linux 5.13 or later, with it switched on)"):
        get_abi_version()


def get_readable_paths() -> list[Path]:
    """Return the paths to mount, none of them inside another.

    They are the standard library, the site directories, the course's packages and the shared
    libraries. Of a checkout only the packages are included, not the solutions beside them.
    """
    stdlib_directory = Path(sysconfig.get_path("stdlib"))
    extension_directories = [entry for entry in sys.path if Path(entry).name == "lib-dynload"]
    paths = {*get_package_directories(), stdlib_directory, Path("/etc/ld.so.cache")}
    paths.update(
        map(Path, (*get_site_directories(), *extension_directories)), _find_shared_library_paths()
    )
    for directory in map(Path, get_site_directories()):
        paths.update(_find_linked_packages(directory))
        paths.update(_DEBIAN_DATA_PATHS if directory.name == "dist-packages" else ())
    paths = expand_symlink_aliases({path for path in paths if path.exists()})
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _find_linked_packages(site_directory: Path) -> Iterator[Path]:
    """Yield the targets of packages that are symbolic links, or whose files all are.

    `uv --link-mode=symlink` links each file into its cache, so one file locates the package.
    """
    for entry in os.scandir(site_directory) if site_directory.is_dir() else ():
        files = (Path(parent, names[0]) for parent, _, names in os.walk(entry) if names)
        sample = Path(entry) if entry.is_symlink() else next(files, None)
        if sample and sample.is_symlink():
            target = Path(os.path.normpath(sample.parent / sample.readlink()))
            package = (target, *target.parents)[: len(sample.relative_to(site_directory).parts)][-1]
            if entry.is_symlink() or package.name == entry.name:
                yield package


def expand_symlink_aliases(paths: set[Path]) -> set[Path]:
    """Return `paths`, resolved and also under every symbolic link that any of them traverses.

    An extension module finds its libraries relative to its unresolved path (`$ORIGIN/../..`),
    whereas /proc/self/maps lists only resolved paths. An alias exposes no additional file.
    """
    resolved_paths = {path.resolve() for path in paths}
    ancestors = {ancestor for path in paths for ancestor in (path, *path.parents)}
    link_targets = {link: link.resolve() for link in ancestors if link.is_symlink()}
    return resolved_paths | {
        link / path.relative_to(target)
        for link, target in link_targets.items()
        for path in resolved_paths
        if path.is_relative_to(target)
    }


def _find_shared_library_paths() -> Iterator[Path]:
    """Yield the directories of the loaded shared libraries, which also hold those loaded later.

    Of a directory that is not a `lib` directory, only the library itself is yielded.
    """
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    for library in {Path(line[line.index("/") :]) for line in maps.splitlines() if ".so" in line}:
        directory = library.parent
        if not any(part in ("lib", "lib64") for part in directory.parts[-2:]):
            yield library
            continue
        yield directory
        if directory.is_relative_to("/usr"):
            yield "/" / directory.relative_to("/usr")  # ld.so.cache may use this alias


def unshare_namespaces() -> None:
    """Enter new namespaces. The next child process is PID 1 of the new PID namespace."""
    flags = (
        linux_bindings.CLONE_NEWNS
        | linux_bindings.CLONE_NEWPID
        | linux_bindings.CLONE_NEWNET
        | linux_bindings.CLONE_NEWIPC
        | linux_bindings.CLONE_NEWUTS
    )
    uid, gid = os.geteuid(), os.getegid()
    with explain_failure(_NAMESPACE_ERROR):
        try:
            # Root needs no user namespace, and in one would lose access to other users' files.
            linux_bindings.unshare(flags)
        except PermissionError:
            linux_bindings.unshare(flags | linux_bindings.CLONE_NEWUSER)
            Path("/proc/self/setgroups").write_text("deny", encoding="ascii")
            Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1", encoding="ascii")
            Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1", encoding="ascii")
        linux_bindings.make_mounts_private()


def enter_minimal_root(readable_paths: Sequence[Path]) -> None:
    """Pivot to a read-only root that has only `readable_paths`, `_DEVICES` and a tmpfs."""
    with explain_failure("the sandbox's file system could not be mounted"):
        sources = {path: os.open(path, os.O_PATH) for path in (*readable_paths, *_DEVICES)}
        root = Path("/dev")  # an arbitrary mount point, hidden in this namespace only
        linux_bindings.mount_tmpfs(root, MB, _MAX_SCRATCH_FILES)
        for path, descriptor in sources.items():
            source, target = Path(f"/proc/self/fd/{descriptor}"), root / path.relative_to("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                target.mkdir()
            else:
                target.touch()
            linux_bindings.bind_mount(source, target)
            os.close(descriptor)
        (root / SCRATCH_DIRECTORY.name).mkdir()
        linux_bindings.make_read_only(root)
        linux_bindings.pivot_root(root)
        # For the server's Matplotlib font cache. Each worker mounts its own tmpfs over it.
        linux_bindings.mount_tmpfs(SCRATCH_DIRECTORY, 16 * MB, _MAX_SCRATCH_FILES)


def build_landlock_rules(readable_paths: Sequence[Path]) -> Landlock:
    """The paths are opened when a worker applies the rules, so it gets its own scratch tmpfs."""
    with explain_failure(_LANDLOCK_ERROR):
        # Not strict: mounts and seccomp deny the rights that an older Landlock ABI cannot.
        rules = Landlock(strict=False)
        for path in readable_paths:
            directory_access = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
            rules.add_path_rule(path, access=AccessFs.READ_FILE | directory_access)
        rules.add_path_rule(*_DEVICES, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
        rules.allow_read_write(SCRATCH_DIRECTORY)
        return rules.add_path_rule(SCRATCH_DIRECTORY, access=AccessFs.REFER)


def isolate_worker(job: Job, rules: Landlock, bpf: bytes, base_address_space: int) -> None:
    """Irreversibly apply namespaces, `job.limits`, Landlock and seccomp to this process."""
    limits = job.limits
    scratch_bytes = limits.disk_bytes + sum(len(data) + 4096 for data in job.files.values())
    os.setsid()  # a signal to a process group would cross PID namespaces
    with explain_failure(_NAMESPACE_ERROR):
        linux_bindings.unshare(linux_bindings.CLONE_NEWNS)
        linux_bindings.mount_tmpfs(
            SCRATCH_DIRECTORY, scratch_bytes, _MAX_SCRATCH_FILES + len(job.files)
        )
        os.chdir(SCRATCH_DIRECTORY)
        os.umask(0)  # os.access() checks the real UID, which may change below
        if os.getuid() == 0:
            # RLIMIT_NPROC exempts real UID 0. File access depends on the effective UID.
            with suppress(OSError):  # a container may map no other UID
                os.setresuid(_NOBODY_UID, -1, -1)
        # This namespace maps no UID and owns no other namespace, so it grants no privilege.
        # RLIMIT_NPROC counts threads per user namespace, not across the whole account.
        linux_bindings.unshare(linux_bindings.CLONE_NEWUSER)
    for resource_id, limit in {
        resource.RLIMIT_AS: base_address_space + limits.memory_bytes,
        resource.RLIMIT_CPU: math.ceil(limits.job_seconds) + 1,
        resource.RLIMIT_FSIZE: max(scratch_bytes, get_max_journal_bytes(job)),
        resource.RLIMIT_NPROC: limits.threads,
        resource.RLIMIT_NOFILE: _MAX_OPEN_FILES,
        resource.RLIMIT_SIGPENDING: 64,
        resource.RLIMIT_CORE: 1,  # unlike 0, this also stops a dump that is piped to a program
    }.items():
        hard_limit = resource.getrlimit(resource_id)[1]
        value = int(limit) if hard_limit == resource.RLIM_INFINITY else min(int(limit), hard_limit)
        resource.setrlimit(resource_id, (value, value))
    with explain_failure(_LANDLOCK_ERROR):
        rules.apply()
    with explain_failure("the kernel cannot filter system calls (seccomp)"):
        linux_bindings.load_seccomp_filter(bpf)
