"""A filter's text from a dict of conditions, in which no name or value is syntax."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ._filters import quote
from ._values import plain
from .errors import QueryError

EVERYTHING, NOTHING = "*", "(-*)"
COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
OPERATORS = ["$eq", "$ne", *COMPARISONS, "$in", "$nin", "$exists", "$and", "$or", "$not"]


def spell(conditions: Mapping[str, Any], field: str) -> str:
    """What matches if all the conditions hold for `field`. A name that is no operator is one of its members."""
    if not isinstance(conditions, Mapping):
        raise QueryError(f'a filter is a dict such as {{"year": {{"$gte": 2020}}}}, not {conditions!r}')
    if not conditions:
        raise QueryError(f"the filter on {field!r} has an empty dict of conditions")
    return _joined("AND", [_condition(field, name, operand) for name, operand in conditions.items()])


def _condition(field: str, name: str, operand: Any) -> str:
    match name:
        case "$eq":
            return _equals(field, operand)
        case "$ne":
            return f"(-{_equals(field, operand)})"
        case "$in":
            return _one_of(field, _listed(name, operand))
        case "$nin":
            return f"(-{_one_of(field, _listed(name, operand))})"
        case "$exists" if isinstance(operand, bool):
            return _condition(field, "$ne" if operand else "$eq", None)
        case "$exists":
            raise QueryError(f"$exists takes True or False, not {operand!r}")
        case "$and" | "$or":
            return _joined(name[1:].upper(), [spell(each, field) for each in _listed(name, operand)])
        case "$not":
            return f"(-{spell(operand, field)})"
        case str() if name in COMPARISONS:
            return f"{quote(field)}:{COMPARISONS[name]}{_literal(_scalar(field, operand))}"
        case str() if not name.startswith("$"):
            member = f"{field}.{name}"
            return spell(operand, member) if isinstance(operand, Mapping) else _equals(member, operand)
    raise QueryError(f"{name!r} in a filter is neither a field's name nor one of {', '.join(OPERATORS)}")


def _equals(field: str, value: Any) -> str:
    if value is None:
        return f"(-{quote(field)}:*)"
    # Only a range tells 5 from "5".
    literal = _literal(_scalar(field, value))
    return f"{quote(field)}:[{literal} TO {literal}]"


def _one_of(field: str, values: list[Any]) -> str:
    """A set is one clause however long it is, but takes 5 for "5", so a range holds it to its kind."""
    name = quote(field)
    scalars = [_scalar(field, value) for value in values if value is not None]
    texts = [value for value in scalars if isinstance(value, str)]
    numbers = [value for value in scalars if not isinstance(value, str | bool)]
    clauses = [_equals(field, None)] if len(scalars) < len(values) else []
    clauses += [_equals(field, value) for value in sorted({value for value in scalars if isinstance(value, bool)})]
    if texts:
        clauses.append(f'({name}:IN [{" ".join(map(_literal, texts))}] ({name}:>="" OR {name}:>="0000-01-01"))')
    if numbers:
        clauses.append(f"({name}:IN [{' '.join(map(_literal, numbers))}] {name}:>={_literal(min(numbers))})")
    return _joined("OR", clauses)


def _joined(operator: str, clauses: list[str]) -> str:
    if len(clauses) > 1:
        return "(" + f" {operator} ".join(clauses) + ")"
    return clauses[0] if clauses else EVERYTHING if operator == "AND" else NOTHING


def _listed(operator: str, operand: Any) -> list[Any]:
    if isinstance(operand, str | bytes | Mapping) or not isinstance(operand, Iterable):
        raise QueryError(f"{operator} takes a list, not {operand!r}")
    return list(operand)


def _scalar(field: str, given: Any) -> Any:
    """As it would be stored, so that a date or a NumPy number finds itself."""
    if isinstance(given, str):
        return given
    try:
        value = given if type(given) in (bool, int, float) else plain(given)
    except TypeError:
        value = None
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise QueryError(f"the filter on {field!r} needs a string, a finite number or a boolean, not {given!r}")


def _literal(value: str | float) -> str:
    return quote(value) if isinstance(value, str) else repr(value).lower()
