"""One window for each data folder: a second launch hands its request to the first."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PySide6.QtCore import QLockFile, QObject, Signal

if TYPE_CHECKING:  # QtNetwork loads after the first paint
    from PySide6.QtNetwork import QLocalServer, QLocalSocket

_PATIENCE = 5.0  # seconds, for a first window that is just starting or closing
_LONGEST_REQUEST = 65_536


class Request(msgspec.Struct, frozen=True):
    folder: str | None = None
    tour: bool = False


class Instance(QObject):
    """The socket admits only this user. Its name is random, so that nobody can take it beforehand."""

    requested = Signal(Request)

    def __init__(self, data: Path) -> None:
        super().__init__()
        self._address = data / "window.address"
        self._lock = QLockFile(str(data / "window.lock"))
        self._lock.setStaleLockTime(0)  # it is stale only once its process has ended
        self._server: QLocalServer | None = None

    def hand_over(self, request: Request) -> bool:
        """True if another window took the request. If that one hangs, this one opens beside it."""
        deadline = time.monotonic() + _PATIENCE
        while not self._lock.tryLock(0):
            if self._lock.error() != QLockFile.LockError.LockFailedError or time.monotonic() > deadline:
                return False
            if self._tell(request):
                return True
            time.sleep(0.05)
        self._address.unlink(missing_ok=True)
        return False

    def listen(self) -> None:
        if not self._lock.isLocked():
            return
        from PySide6.QtNetwork import QLocalServer

        server = self._server = QLocalServer(self)
        server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        server.newConnection.connect(lambda: self._admit(server.nextPendingConnection()))
        if server.listen(f"sayso-{os.urandom(8).hex()}"):
            with suppress(OSError):
                self._address.write_text(server.fullServerName(), encoding="utf-8")

    def stop_listening(self) -> None:
        """A later launch then waits for this one to end."""
        if self._server:
            self._address.unlink(missing_ok=True)
            self._server.close()
            self._server = None

    def close(self) -> None:
        self.stop_listening()
        self._lock.unlock()

    def _tell(self, request: Request) -> bool:
        from PySide6.QtNetwork import QLocalSocket

        socket = QLocalSocket()
        try:
            socket.connectToServer(self._address.read_text(encoding="utf-8"))
        except OSError:
            return False
        if not socket.waitForConnected(500):
            return False
        socket.write(msgspec.json.encode(request) + b"\n")
        return socket.waitForReadyRead(round(_PATIENCE * 1000))

    def _admit(self, socket: QLocalSocket) -> None:
        def read() -> None:
            if socket.canReadLine():
                with suppress(msgspec.DecodeError):
                    request = msgspec.json.decode(socket.readLine().data(), type=Request)
                    socket.write(b"\n")
                    self.requested.emit(request)
                socket.disconnectFromServer()

        socket.setReadBufferSize(_LONGEST_REQUEST)
        socket.readyRead.connect(read)
        socket.disconnected.connect(socket.deleteLater)
        read()
