"""A terminal for a command or a console to write to."""

import fcntl
import os
import pty
import re
import struct
import termios
import threading


class Terminal:
    """A pseudo-terminal of 80 columns, and all that is written to it."""

    def __enter__(self):
        self._reader, writer = pty.openpty()
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self.stream, self._data = os.fdopen(writer, "w", buffering=1), b""
        self._thread = threading.Thread(target=self._read)
        self._thread.start()
        return self

    def type(self, keys):
        os.write(self._reader, keys.encode())

    def _read(self):
        try:
            while data := os.read(self._reader, 65536):
                self._data += data
        except OSError:  # How Linux says that the writer has closed it.
            pass

    def __exit__(self, *_):
        self.stream.close()
        self._thread.join()
        os.close(self._reader)
        self.raw = self._data.decode()

    def screen(self):
        """The lines that stay, once the cursor's moves and erasures have been followed."""
        lines, row = [""], 0
        for token in re.findall(r"\x1b\[[0-9;?]*[A-Za-z]|\r|\n|[^\x1b\r\n]+", self.raw):
            if token == "\n":
                row += 1
                lines += [""] * (row == len(lines))
            elif token in ("\x1b[1A", "\x1b[2K"):
                row -= token == "\x1b[1A"
                lines[row] = lines[row] * (token == "\x1b[1A")
            elif not token.startswith(("\x1b", "\r")):
                lines[row] += token
        return "\n".join(lines).rstrip().split("\n")
