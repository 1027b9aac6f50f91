"""Message ids: three characters that name the day file, then nine of a hash."""

import re
from binascii import b2a_base64
from hashlib import blake2s

ID_PATTERN = "[0-9a-z]{12}"
is_id = re.compile(ID_PATTERN).fullmatch
LAST_DAY = 36**3 - 1

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_FROM_BASE64 = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"0123456789abcdefghjkmnpqrstvwxyz" * 2,
)


def digest(text: str, length: int = 16) -> str:
    return b2a_base64(blake2s(text.encode()).digest())[:length].translate(_FROM_BASE64).decode()


def message_id(day: int, identity: str) -> str:
    prefix = _DIGITS[day // 1296 % 36] + _DIGITS[day // 36 % 36] + _DIGITS[day % 36]
    return prefix + digest(identity, 9)


def names_day(text: str, day: int) -> bool:
    return is_id(text) is not None and day_of(text) == day


def day_of(message_id: str) -> int:
    return int(message_id[:3], 36)
