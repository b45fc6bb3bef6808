"""Decide whether a command opens a web browser."""

import os
import sys


def has_display() -> bool:
    """Return False if `webbrowser` could only open a text-mode browser in the terminal."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")
    return sys.platform != "linux" or any(map(os.environ.get, variables))
