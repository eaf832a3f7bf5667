"""Keeping glibc from holding on to the room of pictures that have been freed."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_ARENA_MAX = -8


def share_one_heap() -> None:
    """Or each decoding thread would have its own."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)


def give_back_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
