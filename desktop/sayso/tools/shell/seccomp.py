"""Closes the ways out that namespaces leave open: the kernel's keyring, and sockets to a VM's host."""

import errno
import platform
import socket
import struct

# The audit number of each architecture, its `socket` call, and its add_key, request_key and keyctl.
_ARCHITECTURES = {
    "x86_64": (0xC000003E, 41, (248, 249, 250)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219)),
}
_IO_URING_SETUP = 425  # it could open a socket unseen by this filter
_OTHER_ABI = 0x40000000
_NETLINK = 16

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def is_supported() -> bool:
    return platform.machine() in _ARCHITECTURES


def program() -> bytes:
    """Classic BPF, as `bwrap --seccomp` reads it."""
    architecture, socket_call, keyring_calls = _ARCHITECTURES[platform.machine()]
    missing = _FAIL | errno.ENOSYS
    steps = [_step(_LOAD, _ARCHITECTURE), *_return_unless(architecture, missing), _step(_LOAD, _CALL)]
    steps += _return_if(_OTHER_ABI, missing, _IF_AT_LEAST)
    for call in (*keyring_calls, _IO_URING_SETUP):
        steps += _return_if(call, missing)
    steps += [*_return_unless(socket_call, _ALLOW), _step(_LOAD, _FIRST_ARGUMENT)]
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK):
        steps += _return_if(family, _ALLOW)
    return b"".join([*steps, _step(_RETURN, _FAIL | errno.EAFNOSUPPORT)])


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _return_if(value: int, verdict: int, test: int = _IF_EQUAL) -> list[bytes]:
    return [_step(test, value, skip_if_false=1), _step(_RETURN, verdict)]


def _return_unless(value: int, verdict: int) -> list[bytes]:
    return [_step(_IF_EQUAL, value, skip_if_true=1), _step(_RETURN, verdict)]
