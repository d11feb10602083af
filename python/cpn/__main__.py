"""The `cpn` command."""

import os
import signal
import sys

from cpn import _core


def main() -> int:
    """Runs the command on `sys.argv`, with the signal handling of a native program."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([b"cpn", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
