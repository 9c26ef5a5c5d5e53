"""Line ends."""

__all__ = ["ensure_trailing_newline", "remove_last_newline"]


def remove_last_newline(s: str) -> str:
    return s.removesuffix("\n")


def ensure_trailing_newline(s: str) -> str:
    return remove_last_newline(s) + "\n"
