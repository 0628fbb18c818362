"""Patterns for what people write beside a number: currencies, units and words of size."""

import re

_SIGNS = "$¢-¥֏؋৳฿៛₠-⃀﷼﹩＄￠￡￥￦"
_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY"
    "|KES|KRW|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_WORDS_BEFORE = rf"(?:{_CODES}|Rs|Rp|RM|KSh|Ksh|[kK]r|Fr) |(?:Rs|Rp|[kK]r|S?Fr)\. ?|S/\.? ?"
_WORDS_AFTER = (
    rf"{_CODES}|[美欧日港]?元|[円圆圓块원]|英镑|zł|Kč|Ft|TL|lei|đ|บาท|(?:[kK]r|Fr|руб|р|грн|лв)\.?"
    r"|(?i:euros?|dollars?|yuan|yen)"
)
_SIGN = rf"[A-Z]{{0,3}}[{_SIGNS}]"
# After a space any short word is a unit. With no space it could make a code, as in 104A.
_MEASURES = (
    r"[%％‰℃℉㎡]|°[CF]?|[kcmµμn]?m[²³]?|[km]?g|m?s|[千厘毫]?米|平方?米|公[里斤顷]|千?克"
    r"|[吨斤岁歳人个件次天秒]|小时|分钟| \p{L}[\p{L}/²³]{0,7}"
)
UNIT = rf"({_SIGN}|(?-u:\b)(?:{_WORDS_BEFORE})|^人民币|(?: ?(?:{_WORDS_AFTER})|{_MEASURES})$)"
"""Finds a number's currency or unit."""
CURRENCY = rf"^(?:{_SIGN}|{_WORDS_AFTER}|(?:Rs|Rp|SFr|S/)\.?|RM|K[Ss]h|人民币)$"
"""Those of the units that `UNIT` finds which are currencies."""
USUAL_SIGNS = {"￥": "¥", "＄": "$", "﹩": "$", "￡": "£", "￦": "₩", "％": "%"}
PART_OF_THE_NUMBER = re.compile(
    r"[NSEWOZMBk]|(?i:north|south|east|west|nor[dt]e?|s[uü][drl]|o?este?|ouest|ovest|ost)|"
    r"(?i:cr|dr|bce?|ad|ce|[ap]m|bn|mn|mio|mrd|(thousand|[mb]illion)s?)|[千万亿]"
)
"""Words that give a number its sign, its size or its era, so that they cannot be left off."""

EXPONENTS = {
    "k": 3, "K": 3, "m": 6, "M": 6, "mn": 6, "million": 6, "B": 9, "bn": 9, "billion": 9,
    "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8,
}  # fmt: skip
WITH_SIZE = (
    rf"^(?:(?<money>[-+]?{_SIGN} ?[0-9.,]+) ?(?<letters>[kKmMB]|[mb]n|[mb]illion)"
    rf"|(?<number>[-+]?(?:{_SIGN})?[0-9.,]+) ?(?<character>[千万萬亿億])"
    r"(?<unit>[美欧日港]?元|[円人])?)$"
)
"""An amount such as $1.2M or 3.5万元. Without a currency, k and M could be units."""

AMOUNT = (
    rf"^(?:[^0-9]{{0,6}}[{_SIGNS}] ?[0-9][0-9.,' ]*[^0-9]{{0,12}}|[<>~≈≤≥] ?[0-9][0-9.,]*"
    r"|[-+]?[0-9][0-9.,']*(?: ?[^0-9 A-Z]{1,12}|[KMB]| [^0-9 ]{1,4}"
    r"| (?i:thousand|[mb]illion)s?))$"
)
"""Matches a number with other text beside it, readable or not, but not "12 Broadway"."""
NO_AMOUNT = r"(?i)[0-9 °][NSEWOZ]$|[0-9](st|nd|rd|th)$|[0-9 ][ap]m$|[°年月号]|^[-+0-9.,' ]*$"
NO_AMOUNT += r"|^0[0-9]|(?-i:[A-Z]{4})"
"""Those matches of `AMOUNT` that are degrees, ranks, times, plain numbers or codes."""
