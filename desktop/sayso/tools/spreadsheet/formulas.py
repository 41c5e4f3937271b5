"""Checking a formula from the model. Excel calls the whole file corrupt if it cannot parse one."""

import re
from collections.abc import Collection

from sayso.tools.contract import ToolError
from sayso.tools.formats.xlsx import as_typed
from sayso.tools.spreadsheet.references import TOKEN, sheets_named

_LIMIT = 8_192
# Functions since 2007 are stored with a prefix, as are most that have a dot in their name.
_NEWER_NAMES = """
    ACOT ACOTH AGGREGATE ARABIC ARRAYTOTEXT BASE BITAND BITLSHIFT BITOR BITRSHIFT BITXOR COMBINA CONCAT COT
    COTH CSC CSCH DAYS DECIMAL ENCODEURL FILTERXML FORMULATEXT GAMMA GAUSS IFNA IFS IMAGE ISFORMULA
    MAXIFS MINIFS NUMBERVALUE PDURATION PERMUTATIONA PHI REGEXEXTRACT REGEXREPLACE REGEXTEST RRI SEC SECH
    SHEET SHEETS SWITCH TEXTAFTER TEXTBEFORE TEXTJOIN UNICHAR UNICODE VALUETOTEXT WEBSERVICE XLOOKUP XMATCH
    XOR ISOWEEKNUM
"""
_NEWER = frozenset(_NEWER_NAMES.split())
_UNPREFIXED = ("ERROR.TYPE", "ISO.CEILING", "NETWORKDAYS.INTL", "WORKDAY.INTL")
# These need records beside the formula, without which Excel shows one value or an error.
_UNWRITABLE_NAMES = """
    BYCOL BYROW CHOOSECOLS CHOOSEROWS DROP EXPAND FILTER GROUPBY HSTACK LAMBDA LET MAKEARRAY MAP PIVOTBY
    RANDARRAY REDUCE SCAN SEQUENCE SORT SORTBY TAKE TEXTSPLIT TOCOL TOROW UNIQUE VSTACK WRAPCOLS WRAPROWS
"""
_UNWRITABLE = frozenset(_UNWRITABLE_NAMES.split())
_REACHES_OUT = re.compile(r"\b(WEBSERVICE|HYPERLINK|IMAGE|RTD|CALL|IMPORT[A-Z]+)\(", re.IGNORECASE)
# In a formula's outline, x is an operand and f( opens a call.
_EXPRESSION = r"[-+]*x%*(?:(?:[-+*/^&=:<>]|<=|>=|<>)[-+]*x%*)*"
_INNERMOST = re.compile(
    rf"f\((?:{_EXPRESSION})?(?:,(?:{_EXPRESSION})?)*\)|(?<!f)\({_EXPRESSION}(?:,{_EXPRESSION})*\)"
    r"|\{-?x(?:[,;]-?x)*\}"
)


def reaches_outside(formula: str) -> bool:
    return bool(_REACHES_OUT.search(formula))


def as_stored(typed: str, sheets: Collection[str]) -> str:
    """Without its "=". `sheets` are the workbook's, case-folded."""
    formula = typed.strip().removeprefix("=")
    if len(formula) > _LIMIT:
        raise ToolError(f"The formula is longer than Excel's {_LIMIT:,} characters.")
    outline = "".join(TOKEN.sub(lambda token: "f(" if token["opens"] == "(" else "x", formula).split())
    for _ in range(65):  # Excel's limit on nesting
        outline = _INNERMOST.sub("x", outline)
    if not re.fullmatch(_EXPRESSION, outline) or re.search(
        "[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", formula
    ):
        raise ToolError(
            "That is not a valid formula. Use English function names, commas between arguments, "
            "and 'quotes' around a sheet name that has spaces."
        )
    return TOKEN.sub(lambda token: _stored_token(token, sheets), formula)


def _stored_token(token: re.Match[str], sheets: Collection[str]) -> str:
    if prefix := token["sheet"]:
        names = sheets_named(prefix)
        if not names or any(name.casefold() not in sheets for name in names):
            raise ToolError(f"The formula refers to {prefix}, which is no sheet of this workbook.")
    if "@" in (token["columns"] or token["opens"] or ""):
        raise ToolError("A file cannot hold [@Name]. Write Table[[#This Row],[Name]], or the cell's address.")
    if prefix or token["opens"] != "(":
        return token[0]
    function = as_typed(token["word"]).upper()
    if function in _UNWRITABLE:
        raise ToolError(f"{function} cannot be written. Use formulas that give one value each, without LET.")
    is_newer = function in _NEWER or ("." in function and function not in _UNPREFIXED)
    return f"_xlfn.{function}(" if is_newer else token[0]
