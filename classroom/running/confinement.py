"""Shut a process in, with two mechanisms of Linux that need no privilege and bind root too.

Landlock decides which files it may open. A seccomp filter decides which system calls it may make,
and so covers what Landlock does not, or only lately: sockets, signals, and a file's mode and times.
Both pass to every child, and neither can be lifted.
"""

import ctypes
import errno
import os
import site
import struct
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

import icl_support

PACKAGE = Path(icl_support.__file__).resolve().parent

# From linux/landlock.h. Version 3, of Linux 6.2, is the first that guards against truncation.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _VERSION, _BENEATH = 444, 445, 446, 3, 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_CHAR, _MAKE_BLOCK = 1, 2, 4, 8, 64, 2048
_EVERY_RIGHT = 2**15 - 1
# The system's programs, and what pip, torch and the like must read to learn about the machine
_SYSTEM = """
/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share/zoneinfo /dev/urandom /dev/zero
/etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release /etc/debian_version
/proc/cpuinfo /proc/meminfo /sys/devices/system/cpu /sys/fs/cgroup/cpu.max
/sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
"""

# From seccomp.h
_ALLOW, _FAIL, _EQUAL, _MASKED = 0x7FFF0000, 0x00050000, 4, 7
# The calls that act only on the process itself, its children, or files that Landlock admits.
# Any other fails as if Linux lacked it, and libraries fall back from that.
_HARMLESS = """
read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile splice
copy_file_range open openat creat close close_range dup dup2 dup3 pipe pipe2 flock fsync fdatasync
ftruncate truncate fadvise64 stat fstat lstat newfstatat statx statfs fstatfs access faccessat
faccessat2 getdents64 getcwd chdir fchdir readlink readlinkat mkdir mkdirat rmdir unlink unlinkat
rename renameat renameat2 link linkat symlink symlinkat umask
brk mmap munmap mremap mprotect madvise msync mincore mbind get_mempolicy membarrier
clone clone3 fork vfork execve exit exit_group wait4 waitid futex set_robust_list set_tid_address
rseq arch_prctl prctl sched_yield sched_getaffinity sched_getparam sched_getscheduler getcpu
sched_get_priority_min sched_get_priority_max getpriority getrlimit getrusage times sysinfo uname
getpid getppid gettid getpgrp getpgid getsid getuid geteuid getgid getegid getresuid getresgid
getgroups getrandom rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending
rt_sigtimedwait sigaltstack restart_syscall pause alarm setitimer getitimer nanosleep
clock_nanosleep clock_gettime clock_getres gettimeofday time poll ppoll select pselect6 eventfd2
epoll_create1 epoll_ctl epoll_wait epoll_pwait sendto recvfrom getsockname getsockopt shutdown
"""
# These do nothing, and give an answer that pip, shutil and a student can take. A process that
# cannot leave its group ends with that group.
_ANSWERS = {
    0: "chmod fchmod fchmodat utimensat setsid setpgid",
    errno.ENOTSUP: "listxattr llistxattr flistxattr",
    errno.EACCES: "socket",
}
_STREAM = 1  # a pair of datagram sockets could send to any address
_FCNTLS = (*range(8), 1030)  # to copy, flag or lock a descriptor, but not to have it send signals
_IOCTLS = (0x541B, 0x5421, 0x5450, 0x5451)  # FIONREAD, FIONBIO, FIONCLEX, FIOCLEX


def require(private: Sequence[Path]) -> None:
    """Raise a ValueError unless a process can be confined here, and kept out of these paths."""
    try:
        if sys.platform != "linux" or _call(_CREATE_RULESET, None, 0, 1) < _VERSION:
            raise OSError("it lacks Landlock 3")
        ctypes.CDLL("libseccomp.so.2")
        subprocess.run([sys.executable, "-ISc", ""], env={}, preexec_fn=enter, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        raise ValueError(
            f"nothing was run, since this machine cannot confine the students' code ({error}). "
            "Grade on Linux 6.2 or newer, with Landlock on and libseccomp installed: a virtual "
            "machine will do. Or pass --unconfined, which gives their code all of your rights."
        ) from None
    for path in private:
        if shared := [each for each in _readable() if path.resolve().is_relative_to(each)]:
            raise ValueError(f"the students' code can read {shared[0]}; move {path} out of it")


def enter(scratch: Path | None = None) -> None:
    """Confine this process for good, to write only in `scratch`. It must have one thread."""
    if ctypes.CDLL(None).prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))):  # PR_SET_NO_NEW_PRIVS
        raise OSError("prctl failed")
    _limit_files(scratch)
    _limit_calls()


def _readable() -> list[Path]:
    """Return Python, its packages and the system's programs. Of a clone: only the package."""
    paths = [sys.executable, f"{sys.prefix}/pyvenv.cfg", sysconfig.get_path("stdlib"), str(PACKAGE)]
    paths += [sysconfig.get_config_var("LIBDIR"), *site.getsitepackages(), *packages()]
    paths += _SYSTEM.split()
    return [Path(path).resolve() for path in paths if os.path.exists(path)]


def packages() -> list[str]:
    """Return the folders of installed packages."""
    return [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]


def _limit_files(scratch: Path | None) -> None:
    # Not all of /proc: the grader's command line there holds the seed.
    rights = {
        path: _EXECUTE | _READ_FILE | (_READ_DIR if path.is_dir() else 0)
        for path in [*_readable(), Path("/proc/self")]
    }
    rights[Path(os.devnull)] = _READ_FILE | _WRITE_FILE
    if scratch:
        rights[scratch] = _EVERY_RIGHT - _MAKE_CHAR - _MAKE_BLOCK
    ruleset = _call(_CREATE_RULESET, struct.pack("=Q", _EVERY_RIGHT), 8, 0)
    for path, allowed in rights.items():
        handle = os.open(path, os.O_PATH)
        _call(_ADD_RULE, ruleset, _BENEATH, struct.pack("=Qi", allowed, handle), 0)
        os.close(handle)
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    """Make one of Landlock's system calls, for which the C library has no functions."""
    passed = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result = ctypes.CDLL(None, use_errno=True).syscall(*passed)
    if result < 0:
        raise OSError(f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def _limit_calls() -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_FAIL | errno.ENOSYS))
    for action, name, condition in _rules():
        number = library.seccomp_syscall_resolve_name(name.encode())
        if library.seccomp_rule_add_array(rules, action, number, bool(condition), condition):
            raise OSError(f"libseccomp does not know {name}")
    if library.seccomp_load(rules):
        raise OSError("seccomp is off")


def _rules() -> Iterator[tuple[int, str, bytes]]:
    """Yield what becomes of each system call, and on what condition."""

    def argument(index: int, *values: int, test: int = _EQUAL) -> bytes:
        return struct.pack("=IIQQ", index, test, *(*values, 0)[:2])

    yield from ((_ALLOW, name, b"") for name in _HARMLESS.split())
    for error, names in _ANSWERS.items():
        yield from ((_FAIL | error, name, b"") for name in names.split())
    yield from ((_ALLOW, name, argument(0, os.getpid())) for name in ("kill", "tgkill"))
    yield from ((_ALLOW, name, argument(0, 0)) for name in ("prlimit64", "sched_setaffinity"))
    yield from ((_ALLOW, "fcntl", argument(1, command)) for command in _FCNTLS)
    yield from ((_ALLOW, "ioctl", argument(1, request)) for request in _IOCTLS)
    yield _ALLOW, "socketpair", argument(1, 0xF, _STREAM, test=_MASKED)
