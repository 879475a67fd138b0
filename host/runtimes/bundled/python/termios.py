"""No descriptor is a terminal. This lets the programs that ask find that out, as they would on Linux."""

import errno
import os

TCSANOW, TCSADRAIN, TCSAFLUSH = range(3)
TCIFLUSH, TCOFLUSH, TCIOFLUSH = range(3)
ICANON, ECHO = 2, 8
VTIME, VMIN = 5, 6
TIOCGWINSZ = 0x5413


class error(Exception):
    pass


def tcgetattr(fd: object, /, *settings: object) -> None:
    raise error(errno.ENOTTY, os.strerror(errno.ENOTTY))


tcsetattr = tcdrain = tcflush = tcgetwinsize = tcsetwinsize = tcgetattr
