"""What the metric `records` knows of words. Each is in lower case and without accents."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


IGNORED_ANYWHERE = _words(
    """
    inc incorporated corp corporation company companies ltd limited llc llp plc pllc pty pte pvt
    gmbh mbh kgaa ohg gbr aktiengesellschaft sarl sasu eurl snc cie srl ltda limitada bvba sprl oyj
    kft zrt sro sdn bhd berhad tbk jsc pjsc ojsc ооо оао зао пао ао the and of und
    """
)
"""Legal forms of firms, and linking words."""
IGNORED_UNLESS_FIRST = _words(
    """
    co cos liability lp pc ag kg ug ev sa sas spa sl slu sau cia cv sab bv nv vof ab as asa aps oy
    doo kk eg hb sp spj spk eireli scpa at for et de del la le les der die das
    """
)
"""More of the same, which may also begin a name, as in SAS Institute and LA Fitness."""
WEAK_WORDS = _words("group groupe grupo gruppe holding holdings private mr mrs ms dr")
"""Words that are often added to a name, or left out, with no change of meaning."""

PLACEHOLDERS = ("not available", "not applicable", "not provided", "unknown", "redacted")
"""Whole texts that stand for a gap."""

SHORT_FORMS = {
    "street": "st",
    "saint": "st",
    "avenue": "ave",
    "road": "rd",
    "drive": "dr",
    "boulevard": "blvd",
    "strasse": "str",
    "northeast": "ne",
    "northwest": "nw",
    "southeast": "se",
    "southwest": "sw",
    "first": "1",
    "second": "2",
    "third": "3",
    "fourth": "4",
    "fifth": "5",
    "sixth": "6",
    "seventh": "7",
    "eighth": "8",
    "ninth": "9",
    "tenth": "10",
}

PLAIN_LETTERS = {
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "þ": "th",
    "ı": "i",
}
"""Letters that Unicode does not decompose into a plain letter and an accent."""

SPELT_OUT_LETTERS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
"""How these letters are typed on a keyboard that lacks them."""

UNSPACED_LEGAL_FORMS = (
    r"(集[团團])?(股份)?有限([责責]任)?公司|(集[团團]|股份)?公司|集[团團]"
    r"|(株式|有限|合同)会社|\([株有주]\)|주식회사"
)
"""A pattern for the legal forms of Chinese, Japanese and Korean firms."""

CHINESE_PLACES = _words(
    """
    中国 北京 上海 天津 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北
    湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆 香港 澳门
    深圳 广州 杭州 南京 苏州 成都 武汉 西安 长沙 郑州 济南 青岛 沈阳 大连 哈尔滨 长春 合肥 福州
    厦门 宁波 无锡 东莞 佛山 珠海 昆明 南昌 南宁 贵阳 太原 石家庄 兰州 海口 温州 常州 南通 烟台
    """
)
"""The provinces and large cities. A firm's name may have its place first, or in brackets."""
