"""Telling apart the few encodings that our users' editors and spreadsheets write.

charset-normalizer is not used because it needs long text, and a table often has one foreign cell. Left to
choose, it reads short Shift-JIS as Korean or Big5. Held to our two legacy encodings, it still misreads
"£5 fee", "São Paulo" and "25°C" without a word, and takes Cyrillic for one of them.
"""

import codecs
import re

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def detect_encoding(head: bytes, foreign: bytes) -> str | None:
    """`head` starts the file, and `foreign` is a sample of it that is not UTF-8, if any is."""
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # In UTF-16, every separator and newline has a zero byte. A stray one or two mean nothing.
    if head[:200].count(0) > max(len(head[:200]) // 16, 2):
        return "utf-16-le" if head[1:200:2].count(0) > head[:200:2].count(0) else "utf-16-be"
    return _legacy_encoding(foreign) if foreign else "utf-8"


def _legacy_encoding(sample: bytes) -> str | None:
    """Return Shift-JIS or Windows-1252, where the text plainly is one of them. A wrong guess would be silent."""
    japanese, western = sample.decode("cp932", "replace"), sample.decode("cp1252", "replace")
    wide = [character for character in japanese if not character.isascii()]
    if "\ufffd" in japanese:
        common = False
    elif sum("\u3041" <= character <= "\u30ff" for character in wide) * 10 >= len(wide):
        return "cp932"
    else:
        # Without kana, only the common kanji count. A curly quote and a letter make one too, but inside a word.
        common = all(character.encode("cp932")[0] in range(0x81, 0x99) for character in wide)
    if common and not re.search(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]", japanese):
        return "cp932"
    # Accents come one or two at a time, where other scripts come in whole words.
    if "\ufffd" not in western and not re.search(r"[^\x00-\x7f]{4}", western):
        return "cp1252"
    return "cp932" if common else None
