"""How names and headers are compared, and the headers that every kind of table shares."""

import re
import unicodedata

DATE_HEADERS = (
    *("date", "datetime", "timestamp", "tradedate", "dates", "dlycaldt", "mthcaldt", "caldt", "datadate"),
    *("datum", "fecha", "data", "tarih", "tanggal", "дата", "日期", "日付", "날짜", "day", "time"),
)
ASSET_HEADERS = ("ticker", "symbol", "asset", "stock", "security", "instrument", "permno", "ric", "isin", "code", "id")
#: How the header of a column without one begins.
UNNAMED = "Unnamed: "


def clean_name(name: object) -> str:
    """A name in Unicode's plain form, with single spaces and no invisible characters. 7.0 gives '7'."""
    text = unicodedata.normalize("NFKC", str(int(name) if isinstance(name, float) and name.is_integer() else name))
    return " ".join(re.sub("[\0\u200b\ufeff]", "", text).split())


def key(header: object) -> str:
    """A header without its letter case, accents, spaces and punctuation: 'Adj. Close' gives 'adjclose'."""
    return unicodedata.normalize("NFC", re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", str(header).casefold())))
