"""Convert between user-entered times and nbgrader's naive UTC datetimes."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

lazy from dateutil import parser

from descent_grader.errors import UserError

FORMAT_HINT = "Write it like '2027-03-01 23:59'."
UTC_OFFSET = re.compile(
    r"(?:(?:\bUTC|\bGMT|(?<=\d)Z)|(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?\)?)$", re.IGNORECASE
)
WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)", re.IGNORECASE)
ZONE_NAME = re.compile(r" (?![AP]M$)([A-Z]{3,5}|[A-Z]\w+(?:/[\w+-]+)+)$")
# Hours from UTC of the abbreviations that name one offset. CST, IST and BST name several.
ZONE_ABBREVIATIONS = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10},
    **{"MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13},
}
END_OF_DAY = timedelta(hours=23, minutes=59, seconds=59)


def parse_datetime(
    text: str, zone: tzinfo, lenient: bool = False, default_time: timedelta = END_OF_DAY
) -> datetime:
    """Return `text` as naive UTC. A date without a time means `default_time` in `zone`.

    Raises `UserError` if `text` is ambiguous. With `lenient`, an hour that daylight saving repeats
    resolves to its first occurrence, so that the ambiguity cannot make a submission late.
    """
    normalized = _normalize_datetime_text(text)
    offset = (
        UTC_OFFSET.search(normalized) if re.search(r":\d\d|\d ?[ap]m", normalized, re.I) else None
    )
    if offset and not re.search(r"\d{4}-\d\d?-\d\d?$|\d-\w+-\d{4}$", normalized):
        sign, hours, minutes = offset.groups("0")
        if int(hours) > 14:
            raise UserError(f"{text!r} has no such offset from UTC. {FORMAT_HINT}")
        offset_delta = timedelta(hours=int(hours), minutes=int(minutes))
        zone, normalized = (
            timezone(-offset_delta if sign == "-" else offset_delta),
            normalized[: offset.start()],
        )
    normalized, extra_days = re.subn(r"(?<![\d:])24:00(:00)?", "00:00", normalized)
    local = _parse_local_time(text, normalized, default_time) + timedelta(days=extra_days)
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset() and not lenient:
        if first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != local:
            raise UserError(f"{text!r} does not exist in {zone}: the clocks skip that hour.")
        raise UserError(
            f"{text!r} comes twice in {zone}, as the clocks go back. "
            f"Write '{first:%Y-%m-%d %H:%M %z}' or '{second:%Y-%m-%d %H:%M %z}'."
        )
    return first.astimezone(UTC).replace(tzinfo=None)


def parse_timestamp(text: str, zone_hint: tzinfo | None = None) -> datetime:
    """Return one of nbgrader's timestamps as naive UTC. As there, no zone means UTC.

    `zone_hint` resolves an abbreviation that it uses on that date, such as CST. Raises
    `ValueError` if `text` is invalid or ambiguous.
    """
    text = text.strip()
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text.removesuffix(" UTC"))
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    try:
        if not (match := ZONE_NAME.search(text)):
            return parse_datetime(text, UTC, default_time=timedelta())
        name, local = match[1], parse_timestamp(text[: match.start()])
        for fold in (0, 1):
            time = local.replace(tzinfo=ZoneInfo(name) if "/" in name else zone_hint, fold=fold)
            if "/" in name or time.tzname() == name:
                return time.astimezone(UTC).replace(tzinfo=None)
        return local - timedelta(hours=ZONE_ABBREVIATIONS[name])
    except UserError as error:
        raise ValueError(str(error)) from None
    except KeyError, OverflowError, OSError:
        raise ValueError(
            f"{text!r} names an unknown or ambiguous time zone. Give an offset such as +08:00."
        ) from None


def format_timestamp(seconds: float) -> str:
    """Return the POSIX time `seconds` as `nbgrader submit` writes it by default."""
    return f"{from_posix_time(seconds):%Y-%m-%d %H:%M:%S.%f} UTC"


def get_utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def from_posix_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def to_posix_time(utc: datetime) -> float:
    return utc.replace(tzinfo=UTC).timestamp()


def format_datetime(utc: datetime, zone: tzinfo) -> str:
    local = utc.replace(tzinfo=UTC).astimezone(zone)
    return f"{local:%a %Y-%m-%d %H:%M}{f'{local::%S}' if local.second else ''} {local:%z}"


def _normalize_datetime_text(text: str) -> str:
    """`2027年3月1日 星期一 下午5点` -> `2027-3-1 5:00 pm`."""
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"\(?(星期|周|週)[一二三四五六日天]\)?", " ", text)
    text = re.sub(r"(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?[日号號]", r"\1-\2-\3 ", text)
    text = re.sub(
        r"(\d+)[点时點時](?:(\d+)分?)?", lambda match: f"{match[1]}:{int(match[2] or 0):02}", text
    )
    text = re.sub(r"上午 ?([\d:]+)", r"\1 am", text)
    text = re.sub(r"(?:下午|晚上(?! ?12)) ?([\d:]+)", r"\1 pm", text)
    return " ".join(text.split())


def _parse_local_time(text: str, normalized: str, default_time: timedelta) -> datetime:
    def reject_timezone(name: str | None, offset: int | None) -> None:
        if name or offset is not None:
            raise UserError(
                f"{text!r} names a time zone that may mean several. Leave it out for the "
                "course's own, or give an offset such as +08:00."
            )

    def parse_with_default(default: datetime, dayfirst: bool = False) -> datetime:
        return parser.parse(normalized, default=default, dayfirst=dayfirst, tzinfos=reject_timezone)

    try:
        # A component that is missing from `text` differs between the two defaults.
        time, alternate = (
            parse_with_default(datetime(2000, 1, 1)),
            parse_with_default(datetime(2004, 3, 2, 1)),
        )
        day_first = (
            time
            if re.match(r"\D*\d{4}", normalized)
            else parse_with_default(datetime(2000, 1, 1), True)
        )
    except ValueError, OverflowError:
        raise UserError(f"{text!r} is not a date. {FORMAT_HINT}") from None
    if (
        time.date() != alternate.date()
        or str(time.year) not in normalized
        or not 1990 < time.year < 2200
    ):
        raise UserError(f"{text!r} needs a day, a month and a year of four digits. {FORMAT_HINT}")
    if day_first != time:
        raise UserError(f"{text!r} could be {time:%d %B} or {day_first:%d %B}. {FORMAT_HINT}")
    weekday = WEEKDAY.search(normalized)
    if weekday and not time.ctime().lower().startswith(weekday[1].lower()):
        raise UserError(f"{text!r} disagrees with the calendar: that date is a {time:%A}.")
    return time if time.hour == alternate.hour else time + default_time
