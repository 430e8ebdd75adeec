"""Signs that a row near the top holds names or units, and is no point."""

import re
from collections.abc import Sequence

from obliq.io.cells import CENSORED, Kind, Row, cells_at, kind_of

_UNIT = (
    r"(?i:units?:?|[(\[].*[)\]]|[-–%‰°].{0,5}|\S{1,8} ?/ ?\S{1,8}|ppm|ppb|ppt|sec|min|hours?|days?|years?|yr|deg ?[cf]?"
    r"|counts?|ratio|a\.?u\.?|mmhg|psi|rpm|mag|lbs?|in|ft|usd|eur|[12] ?(?:s|σ|sd|se|sigma)(?: ?%| abs)?|abs"
    r"|(?:kilo|centi|milli|micro|nano)?(?:met(?:er|re)|gram|lit(?:er|re)|second|volt|amp|watt|mole?)s?|minutes|inches"
    r"|feet|pounds|degrees|percent|kelvin|celsius|ntu|psu|cps|od|ha|[kmg]a|[km]?pc|wt ?%|vol ?%)"
    r"|[kMGcdfhmµμunp]?(?:g|m|s|l|L|mol|M|V|A|W|J|N|Pa|Hz|K|Ω|eV|bar|I?U|h|d|S|Bq|Gy|Jy)(?:\^?[23²³])?"
)
_FLAG = (
    r"(?i)[\W_]*(ov(e?r)?|under)[ -]?(fl(o?w)?|range|load)?[\W_]*|#+|\*+|err(or)?\W*[0-9]*|fail(ed)?|invalid|void|lost"
    r"|sat(urated)?|oor|ol|tntc|qns|out of range|no (data|result|sample|signal|peak)|undetermined|pending|trace"
    rf"|{CENSORED}"
)
_TITLE = (
    r"(?i)\s*(#|n[or]\.?|index|row|time|day|sample|id|name|subject|specimen|label|well|patient|site|station|species|plot"
    r"|probe|wavelength|country)s?([ _.]?(id|name|no|nr|number|code)\.?)?\s*"
)
_YEAR = re.compile("(19|20)[0-9]{2}")


def is_unit(cell: str) -> bool:
    return bool(re.fullmatch(_UNIT, cell.strip()))


def is_flag(cells: Sequence[str]) -> bool:
    """Whether they are what an instrument writes in place of readings."""
    return bool(cells) and all(re.fullmatch(_FLAG, cell.strip()) for cell in cells)


def is_title(cell: str) -> bool:
    """Whether it is what people write above a column of labels."""
    return bool(re.fullmatch(_TITLE, cell))


def is_units(row: Row, above: Row, numeric: Sequence[int]) -> bool:
    """Whether the lower of two rows of words is the less fit to name the columns."""
    cells, upper = cells_at(row, numeric), cells_at(above, numeric)
    if len(upper) < len(cells) or above[0].strip().endswith(":") or is_title(row[0]):
        return False
    if (not row[0].strip() and above[0].strip()) or len(set(cells)) < len(cells):
        return True
    # N, K and Rb/Sr look like units but are names, which shows if the row above is a title such as "Run 7".
    units = [cell for cell in cells if is_unit(cell)]
    look_like_names = all(
        re.fullmatch(r"[A-Za-z]|[0-9]*[A-Z][a-z]?[0-9]*/[0-9]*[A-Z][a-z]?[0-9]*", cell) for cell in units
    )
    is_under_title = any(re.search(r" #?[0-9]+$|[0-9][-/.][0-9]+[-/.]|:", cell) for cell in above)
    return bool(units) and not (look_like_names and is_under_title)


def may_be_names(first: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """For a first row of whole numbers that is unlike the rest: "450,620", "2023,2024", or pandas' "0,1"."""
    columns = [column for column in numeric if cells_at(first, [column])]
    cells, others = cells_at(first, columns), [cell for row in below for cell in cells_at(row, columns)]
    if len(below) < 2 or len(set(cells)) < max(2, len(cells)) or not all(re.fullmatch("[0-9]{1,4}", c) for c in cells):
        return False
    if all(map(_YEAR.fullmatch, cells)):
        return 4 * sum(bool(_YEAR.fullmatch(cell)) for cell in others) < len(others)
    if cells == [str(position) for position in range(len(cells))]:
        return not any(map(str.isdigit, others))
    is_unlike = 2 * sum(map(str.isdigit, others)) < len(others)
    return is_unlike and all(_towers(first[column], below, column) for column in columns)


def _towers(cell: str, below: Sequence[Row], column: int) -> bool:
    """Whether a whole number is far above the rest of its column."""
    numbers = [other for row in below for other in cells_at(row, [column]) if kind_of(other) is Kind.NUMBER]
    wholes = [re.sub(r"[.,].*|\D", "", other) or "0" for other in numbers]
    return all(int(cell) > 5 * (int(whole) + 1) for whole in wholes)
