"""What a text costs a model, in bytes of ordinary prose. Figures and other scripts cost more."""

from bisect import bisect

_DIGIT_SURCHARGE = 2  # a token holds one to three digits, and about four bytes of prose
_HEAVIEST = 1.5  # a character's mean weight, up to which a text may fill all its room


def weight(data: bytes) -> int:
    return len(data) + _DIGIT_SURCHARGE * (len(data) - len(data.translate(None, b"0123456789")))


def fitting(text: str, room: int) -> int:
    """How many of its characters to give where there is room for `room` of prose."""

    def weight_of_first(length: int) -> int:
        return weight(text[:length].encode(errors="replace"))

    if weight_of_first(room) <= room * _HEAVIEST:
        return room
    return bisect(range(room), room * _HEAVIEST, key=weight_of_first) - 1
