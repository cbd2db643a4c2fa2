"""The `pivotry` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command, and returns its exit code."""
    # Python's handler would wait for the command to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["pivotry", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
