"""SQL that reads a cell as `cells.py` does, or else fails, in SQLite, DuckDB and PostgreSQL alike.

The three share no regular expressions. So a number's text is reduced to its shape, such as $9G.9 for $1,234.50, and
that is looked up among the shapes that are numbers.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from texture_gafs.datatypes.cells import CURRENCY_SIGNS, INVISIBLE_CHARACTERS, MISSING_SPELLINGS, read_number
from texture_gafs.rules.ruleset.category_matching import MISSING, Spelling, with_decomposed_accents
from texture_gafs.utils.formatting import Value

_WHITE_SPACE = "\t\n\r" + "".join(each for each in map(chr, range(0x20, 0x3001)) if each.isspace() and each != "\x85")
_IS_SQLITE = "'a' LIKE 'A'"


def literal(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(value).upper() if isinstance(value, bool) else repr(value)


def _list(values: Iterable[Value]) -> str:
    return f"({', '.join(map(literal, values))})"


def cases(subject: str, results: Iterable[tuple[Value, str]]) -> str:
    """A WHEN clause for each different result."""
    keys_of = defaultdict(list)
    for key, result in results:
        keys_of[result].append(key)
    return " ".join(f"WHEN {subject} IN {_list(keys)} THEN {result}" for result, keys in keys_of.items())


def _replaced(text: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return text


def _failure(feature: str, text: str) -> str:
    """DuckDB and PostgreSQL fail on the cast, and show its text. SQLite's casts never fail, but its ABS overflows."""
    message = literal(f"Cannot be sure of this cell of {feature}: ")
    return f"ABS(CAST({message} || {text} AS BIGINT) - 9223372036854775807 - 1)"


def tidy_text(column: str) -> str:
    visible = _replaced(f"CAST({column} AS VARCHAR)", INVISIBLE_CHARACTERS.items())
    return f"TRIM({visible}, {literal(_WHITE_SPACE)})"


def digit_pattern(text: str) -> str:
    """With 9 for each digit, $ for each currency, and a space for an apostrophe between thousands."""
    pairs = [(digit, "9") for digit in "012345678"] + [(sign, "$") for sign in CURRENCY_SIGNS[1:]]
    pairs += [("−", "-"), ("'", " "), ("’", " ")]
    return _replaced(f"LOWER({text})", pairs)


def _thousands_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def shape(pattern: str, decimal: str) -> str:
    """With G for each run of thousands groups, and one 9 for each other run of digits."""
    mark = _thousands_mark(decimal)
    units = [("$ ", "$"), (" $", "$"), (" %", "%")]
    groups = [(f"9999{mark}", "!"), ("9999 ", "!"), (f"{mark}999", "G"), (" 999", "G")]
    return _replaced(pattern, units + groups + [("9999", "9")] * 2 + [("99", "9")] * 2 + [("GG", "G")] * 2)


def number_shapes(decimal: str) -> str:
    """A query for the shapes that are numbers, as `read_number` judges an example of each."""
    bodies = [body.replace(".", decimal) for body in ("9", "9.", "9.9", ".9", "9G", "9G.9")]
    plain = map("".join, product(("", "-", "+"), bodies, ("", "e9", "e-9", "e+9", "%", "$")))
    priced = (form.format(body) for form in ("${}", "-${}", "$-{}", "({})", "(${})") for body in bodies)
    group = f"{_thousands_mark(decimal)}999"
    shapes = [each for each in (*plain, *priced) if read_number(each.replace("G", group), decimal) is not None]
    return f"VALUES {', '.join(f'({literal(each)})' for each in shapes)}"


def _is_stored_as_a_number(column: str) -> str:
    """SQLite sorts numbers before all text. The others give a literal the column's type, so that 01 loses its 0."""
    in_sqlite = f"COALESCE({column}, NULL) < '+0' AND CAST({column} AS VARCHAR) >= '+0'"
    elsewhere = f"CAST(COALESCE(NULLIF({column}, {column}), '01') AS VARCHAR) <> '01'"
    return f"CASE WHEN {_IS_SQLITE} THEN {in_sqlite} ELSE {elsewhere} END"


def number(feature: str, column: str, text: str, its_shape: str, decimal: str, is_grouped: bool) -> str:
    """`is_grouped` says that training wrote this feature with thousands marks."""
    failure = _failure(feature, text)
    as_stored = f"CAST({column} AS DOUBLE PRECISION)"
    has_mark = f"{text} LIKE '%{_thousands_mark(decimal)}%'"
    is_ambiguous = f"REPLACE({its_shape}, '-', '') = '9G' AND LENGTH(LTRIM({text}, '-')) < 8 AND {has_mark}"
    has_zero_first = f"LTRIM({text}, {literal('+-−( ' + CURRENCY_SIGNS)}) LIKE '0%'"
    dropped = [(each, "") for each in f"{_thousands_mark(decimal)} '’){CURRENCY_SIGNS}"]
    bare = _replaced(text, [*dropped, (",", "."), ("(", "-"), ("−", "-"), ("%", "e-2")])

    clauses = [f"WHEN {text} IS NULL OR LOWER({text}) IN {_list(['', *sorted(MISSING_SPELLINGS)])} THEN NULL"]
    if decimal == ",":
        is_stored = _is_stored_as_a_number(column)
        if is_grouped:  # an import may have taken the thousands mark for a decimal point
            clauses.append(f"WHEN {is_stored} AND {is_ambiguous} AND NOT {has_zero_first} THEN {failure}")
        clauses.append(f"WHEN {is_stored} THEN {as_stored}")
    clauses.append(f"WHEN {its_shape} NOT IN (SELECT * FROM number_shapes) THEN {failure}")
    doubt = has_zero_first if is_grouped else f"({has_zero_first} OR {is_ambiguous})"
    clauses.append(f"WHEN {its_shape} LIKE '%G%' AND {doubt} THEN {failure}")
    if decimal == ".":  # SQLite's text of a number lacks its last digits
        clauses.append(f"WHEN {bare} = CAST({column} AS VARCHAR) THEN {as_stored}")
    return "\n      ".join(["CASE", *clauses, f"ELSE CAST({bare} AS DOUBLE PRECISION) END"])


def _ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def category(feature: str, column: str, text: str, spelling: Spelling) -> str:
    """LOWER may fold ASCII alone. So other words are listed in their usual cases, and fail in any other."""
    exact = with_decomposed_accents(spelling.exact)
    folded = dict(spelling.folded)
    words = {word: code for word, code in exact.items() if not word.isascii() and word.casefold() in spelling.folded}
    for word in words:
        forms = (word, word.lower(), word.upper(), word.title(), word.capitalize())
        folded |= {_ascii_lower(form): spelling.code(form) for form in forms} | {word.lower(): spelling.code(word)}
    padded = {word: code for word, code in exact.items() if word != word.strip()}
    unpadded = f"CASE WHEN {text} LIKE '%.%0' THEN RTRIM(RTRIM({text}, '0'), '.') END"
    clauses = [
        f"WHEN {column} IS NULL THEN {MISSING}",
        cases(f"CAST({column} AS VARCHAR)", ((word, str(code)) for word, code in padded.items())),
        cases(text, ((word, str(code)) for word, code in exact.items() if word not in padded)),
        cases(f"LOWER({text})", ((word, str(code)) for word, code in folded.items())),
        cases(unpadded, ((number, str(code)) for number, code in spelling.numbers.items())),
    ]
    cased = [word for word in words if word.lower() != word.upper()]
    if cased:
        letters = "".join(sorted(set("".join(word + word.lower() + word.upper() for word in cased))))
        has_their_letters = f"TRIM({text}, {literal(letters)}) = ''"
        has_their_length = f"LENGTH({text}) IN {_list(sorted(set(map(len, cased))))}"
        clauses.append(f"WHEN {has_their_letters} AND {has_their_length} THEN {_failure(feature, text)}")
    return "\n      ".join(["CASE", *filter(None, clauses), f"ELSE {spelling.other} END"])
