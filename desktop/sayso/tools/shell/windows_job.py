"""A Windows job object: it holds a process tree, which ends when Sayso closes the job or dies."""

import sys

assert sys.platform == "win32"

import ctypes  # noqa: E402
import struct  # noqa: E402
import subprocess  # noqa: E402
from ctypes import wintypes  # noqa: E402

SUSPENDED = 0x4

_EXTENDED_LIMITS = 9
_EXTENDED_LIMITS_SIZE = 144  # on 64-bit Windows
_LIMIT_FLAGS_OFFSET = 16
_KILL_ON_CLOSE = 0x2000
_ADOPT_ACCESS = 0x0001 | 0x0100 | 0x0800  # terminate, set quota, resume


class Job:
    def __init__(self) -> None:
        self._kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        self._kernel.CreateJobObjectW.restype = self._kernel.OpenProcess.restype = wintypes.HANDLE
        self._handle = wintypes.HANDLE(self._kernel.CreateJobObjectW(None, None))
        limits = ctypes.create_string_buffer(_EXTENDED_LIMITS_SIZE)
        struct.pack_into("I", limits, _LIMIT_FLAGS_OFFSET, _KILL_ON_CLOSE)
        if not self._kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, limits, len(limits)):
            raise ctypes.WinError(ctypes.get_last_error())

    def adopt(self, process: subprocess.Popen[bytes]) -> None:
        """It was started suspended, so that it has no children yet."""
        handle = wintypes.HANDLE(self._kernel.OpenProcess(_ADOPT_ACCESS, False, process.pid))
        try:
            if not self._kernel.AssignProcessToJobObject(self._handle, handle):
                error = ctypes.WinError(ctypes.get_last_error())
                process.kill()
                raise error
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)
        finally:
            self._kernel.CloseHandle(handle)

    def end(self) -> bool:
        """Always False: the console's own helper is in the job, so a count of processes tells nothing."""
        self._kernel.TerminateJobObject(self._handle, 1)
        return False

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *exception: object) -> None:
        self._kernel.CloseHandle(self._handle)
