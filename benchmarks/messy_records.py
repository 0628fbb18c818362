"""Generated lists in which the same firm or person is written in several ways."""

import random

import polars as pl

# ruff: noqa: SIM905

_SOUNDS = [
    onset + vowel + end
    for onset in "b br c ch d f g gr h j k l m n p r s st t v w z".split()
    for vowel in "a e i o u ea".split()
    for end in ["", "", "n", "r", "l", "s", "ck", "m"]
]
_TRADES = {
    "Manufacturing": "Mfg",
    "International": "Intl",
    "Services": "Svcs",
    "Technologies": "Tech",
    "Associates": "Assoc",
    "Brothers": "Bros",
    "Management": "Mgmt",
    "Engineering": "Eng",
    "Systems": "Sys",
    "Laboratories": "Labs",
} | {
    word: word
    for word in (
        "Foods Motors Energy Capital Logistics Media Steel Bank Insurance Health Mining Textiles "
        "Software Trading Partners Realty Marine Electric Chemicals Consulting Design Supply"
    ).split()
}
_LEADS = "American National Pacific Northern Southern United Global First Royal Central".split()
_FORMS = ["Inc", "Inc.", "Ltd", "Limited", "LLC", "L.L.C.", "Corp.", "Corporation", "Co", "GmbH"]
_STREETS = {"Street": "St", "Avenue": "Ave.", "Road": "Rd", "Lane": "Ln", "Court": "Ct"}
_CITIES = "北京 上海 深圳 广州 杭州 成都 保定 洛阳 绵阳 芜湖".split()
_BRAND_CHARACTERS = "华信中远为达通泰恒鑫瑞丰源盛安康宏伟创新金星龙腾飞天宇博汇嘉德美联合众诚永利"
_CHINESE_TRADES = "科技 贸易 食品 建筑工程 信息技术 物流 电子 文化传媒 机械制造 生物医药".split()


def _word(rng):
    return "".join(rng.choices(_SOUNDS, k=rng.choice([2, 2, 3]))).title()


def _misspelt(rng, text):
    at, letter = rng.randrange(1, len(text) - 1), rng.choice("abcdefghiklmnoprstuy")
    middle = rng.choice(["", letter, text[at] + letter, None])
    if middle is None:
        return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return text[:at] + middle + text[at + 1 :]


def _listed(rng, count, invent, write, repeated):
    """Rows for invented things. The share `repeated` of the things have several rows."""
    rows, seen = [], set()
    while len(rows) < count:
        if (thing := invent()) not in seen:
            seen.add(thing)
            copies = rng.choice([2, 2, 2, 3, 3, 4, 6]) if rng.random() < repeated else 1
            rows += [write(thing) | {"class": len(seen)} for _ in range(copies)]
    rng.shuffle(rows)
    return pl.DataFrame(rows[:count])


def firms(count, seed=0, *, repeated=0.4, typos=0.25, brands=1.0, words=None):
    """Firm names. The fewer `brands` for each row, the more firms differ only in their trade."""
    rng = random.Random(seed)
    pool = words or [_word(rng) for _ in range(int(count * brands))]

    def invent():
        lead = rng.choices([[], [rng.choice(_LEADS)], [rng.choice(pool), "&"]], [6, 2, 2])[0]
        return *lead, rng.choice(pool), *sorted(rng.sample(list(_TRADES), rng.choice([1, 1, 2])))

    def write(firm):
        parts = [_TRADES.get(word, word) if rng.random() < 0.25 else word for word in firm]
        if rng.random() < 0.1:
            parts = [parts[-1] + ",", *parts[:-1]]
        text = " ".join([*parts, *rng.sample(_FORMS, rng.choice([0, 1, 1]))])
        text = text.replace("&", rng.choice(["&", "and"])).replace("e", rng.choice("eeeeeeeé"), 1)
        while rng.random() < typos:
            text = _misspelt(rng, text)
        return {"name": rng.choice([str, str, str.upper])(rng.choice([""] * 9 + ["The "]) + text)}

    return _listed(rng, count, invent, write, repeated)


def chinese_firms(count, seed=0):
    """Chinese firm names, which share their cities, trades and the characters of their brands."""
    rng = random.Random(seed)

    def invent():
        brand = "".join(rng.sample(_BRAND_CHARACTERS, rng.choice([2, 2, 3, 4])))
        return rng.choice(_CITIES), brand, rng.choice(_CHINESE_TRADES)

    def write(firm):
        city, brand, trade = firm
        names = [city + brand + trade, f"{city}市{brand}{trade}", f"{brand}{trade}（{city}）"]
        form = rng.choice(["有限公司", "有限公司", "有限责任公司", "股份有限公司", "公司", ""])
        return {"name": rng.choices(names, [6, 2, 1])[0] + form}

    return _listed(rng, count, invent, write, 0.4)


def people(count, seed=0):
    """First names, surnames and addresses. Some people share a surname and a home."""
    rng = random.Random(seed)
    firsts, lasts, roads = ([_word(rng) for _ in range(n)] for n in (300, count // 3, count // 10))
    homes = [
        (rng.choice(lasts), rng.randrange(1, 900), rng.choice(roads), rng.choice(list(_STREETS)))
        for _ in range(count)
    ]

    def write(person):
        first, (last, number, road, kind) = person
        first = first[0] + "." if rng.random() < 0.07 else first
        address = f"{number} {road} {rng.choice([kind, _STREETS[kind]])}"
        cells = {"first name": first, "last name": last, "address": address}
        cells = {
            name: _misspelt(rng, text) if len(text) > 3 and rng.random() < 0.12 else text
            for name, text in cells.items()
        }
        return cells | ({"address": None} if rng.random() < 0.05 else {})

    return _listed(rng, count, lambda: (rng.choice(firsts), rng.choice(homes)), write, 0.4)
