"""What a number in a cell means, by the cell's format. Dates are ISO, and nothing is rounded for show."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial

Show = Callable[[float], str]

# Of the formats that a file names by number alone, those that change a number's meaning.
BUILT_IN = {
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), 45, 47], "h:mm"),
    9: "0%",
    10: "0.00%",
    46: "[h]:mm:ss",
}
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*\]|general|e[+-]', re.IGNORECASE)
CURRENCY_SIGN = re.compile("[$£¥\u20a0-\u20bf]")
_CURRENCY = re.compile(rf"\[\$([^\]-]+)|(?<!\[)({CURRENCY_SIGN.pattern})")
_PADDED = re.compile(r"0[0 -]*0")
_DAY = 86_400


def plain_number(value: float) -> str:
    """With the 15 digits that spreadsheets keep, so that 0.1 + 0.2 is 0.3."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"


def percentage(value: float) -> str:
    return f"{value * 100:.15g}%"


def money(symbol: str, value: float) -> str:
    return f"{plain_number(value)} {symbol}"


def clock(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * _DAY), 60)
    return f"{'-' * (days < 0)}{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


def epoch(*, from_1904: bool) -> datetime:
    return datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)


def moment(when: datetime) -> str:
    return when.isoformat(" ", "seconds").removesuffix(" 00:00:00").removesuffix(":00")


def _bare(code: str) -> str:
    return _DECORATION.sub("", code).partition(";")[0].lower()


def is_date_format(code: str) -> bool:
    return bool(re.search("[dymhs]", _bare(code)))


def shower(code: str, *, from_1904: bool) -> Show:
    """For a format such as "0.0%" or "d mmm yy"."""
    bare = _bare(code)
    if "[" in bare:
        return clock
    if re.search("[dy]|mmm", bare) or ("m" in bare and not re.search("[hs]", bare)):
        return partial(_date, epoch(from_1904=from_1904))
    if re.search("[hs]", bare):
        return lambda days: clock(days) if days < 366 else _date(epoch(from_1904=from_1904), days)
    if "%" in bare:
        return percentage
    if currency := _CURRENCY.search(code):
        return partial(money, currency[1] or currency[2])
    if _PADDED.fullmatch(pattern := code.replace("\\", "").replace('"', "")):
        return partial(_padded, pattern)
    return plain_number


@lru_cache(maxsize=4096)  # a long table has few different dates
def _date(start: datetime, days: float) -> str:
    if not 0 <= days < 2_957_000:
        return plain_number(days)
    if start.year == 1899 and days < 1:
        return clock(days)
    if start.year == 1899 and days < 60:
        days += 1  # Excel counts a 29 February 1900
    return moment(start + timedelta(seconds=round(days * _DAY)))


def _padded(pattern: str, value: float) -> str:
    """Postcodes and article numbers: 00123."""
    places = pattern.count("0")
    if not value.is_integer() or not 0 <= value < 10**places:
        return plain_number(value)
    return pattern.replace("0", "{}").format(*str(int(value)).zfill(places))
