"""Runs a program on a pseudo-terminal."""

import os
import subprocess
from contextlib import suppress

import pytest


def shown_by(command, variables, columns=100, answers=None, stdin=None):
    """All that it prints. `answers` gives the terminal's reply to each question."""
    termios = pytest.importorskip("termios", reason="Windows has no pseudo-terminal of this kind")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    unset = ("NO_COLOR", "COLUMNS", "LINES")
    inherited = {name: value for name, value in os.environ.items() if name not in unset}
    process = subprocess.Popen(
        command,
        stdin=stdin or theirs,
        stdout=theirs,
        stderr=theirs,
        env=inherited | {"TERM": "xterm"} | variables,
    )
    os.close(theirs)
    shown, waiting = b"", dict(answers or {})
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 1 << 16):
            shown += chunk
            for question in [it for it in waiting if it in shown]:
                os.write(ours, waiting.pop(question))
    os.close(ours)
    assert process.wait() == 0 and b"Traceback" not in shown, shown
    return shown.decode()
