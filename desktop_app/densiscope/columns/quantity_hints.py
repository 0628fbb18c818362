"""What a column's name says about summarising it. The patterns are for `name_hints.is_like`."""

import re


def _word(alternatives: str) -> re.Pattern[str]:
    """A pattern for names that have one of these words, in the singular or the plural."""
    return re.compile(rf"(.* )?({alternatives})s?( .*)?")


_PAID_WORDS = (
    r"amount|amt|sale|revenue|spend|spent|spending|profit|payment|paid|\w*total|turnover|umsatz"
    r"|betrag|montant|importe|charge|fee|fare|tip|donation|(ext|extended|line) price"
)
# Money that changes hands in each row, and so adds up even if it is always the same.
PAID = re.compile(_word(_PAID_WORDS).pattern + r"|.*(金额|销售额|消费)")
MONEY = re.compile(
    PAID.pattern + "|" + _word(r"cost|tax|freight|cogs|gross income|(order|purchase) value").pattern
)
# Other quantities that add up.
COUNT = re.compile(
    _word(r"quantity\w*|qty|count|unit|volume|distance|duration|minute|menge|anzahl").pattern
    + r"|(n|num|number of|no of) .*|.*(数量|次数)"
)
PLURAL = re.compile(r".*[a-z][^sui ]s")
# Quantities that have an average but no meaningful total.
LEVEL = _word(
    r"per|each"
    r"|(?<!total )(?<!ext )(?<!extended )(?<!line )price\w*"
    r"|rate|ratio|pct|percent\w*|share|margin|avg|average|mean|median|score|rating"
    r"|star|age|year|level|balance|limit|degree|max|min(?!s)"
)
# Numbers that only say where a row stands, such as its month.
SEQUENCE = re.compile(
    r"(.* )?(year|quarter|qtr|month|week|weekday|day|frame|rank|seq\w*)|.*(number|\bno|\bnr)"
)
# The column that says whose a row is.
PERSON = re.compile(
    r"(.* )?(cust(omer)?|client|user|account|member|buyer|shopper|household|donor|patient"
    r"|subscriber"
    r"|guest|visitor|player|student|card ?holder|respon(se|dent)|kunden?|cliente)"
    r" ?(id|no|nr|num|number|nummer|key|code|ref|name|email|#)?|(.* )?e ?mail|(客户|用户|会员).*"
)
