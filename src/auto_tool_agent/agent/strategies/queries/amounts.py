"""The amounts that a request may mean, where a table has them in another unit, or in two parts."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from auto_tool_agent.agent.strategies.queries.terms import Term, plain_name
from auto_tool_agent.guest.briefing.source import Column, Schema
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.tools.quantities import A_MULTIPLE, PACKS, dimensions_of, factor_between

_OF_A_COUNT = re.compile(rf"(^|_)(qty|quantity|({PACKS})(?<=s))(_|$)")


@dataclass(frozen=True)
class Amounts:
    schema: Schema
    request: TableRequest

    def made_of(self, own: list[Term]) -> list[Term]:
        return [*self._products(own), *self._of_pairs(own)]

    def in_units(self, term: Term) -> Iterator[Term]:
        """A column whose name has a unit is given in those that the request speaks of."""
        unit, stem = term.unit, re.sub(rf"(^|_){term.unit}(?=_|$)", "", term.name).strip("_") or "amount"
        is_a_minimum = unit == "min" and any(one.name.lower().endswith("max") for one in self.schema.columns)
        has_a_unit = unit and not is_a_minimum and not self.is_a_factor(term.column) and "_per_" not in term.name
        factors = {one: factor for one in self.request.given.units if has_a_unit and (factor := _factor(unit, one))}
        if not factors or 1 in factors.values():
            yield term
        for other, factor in factors.items():
            if factor != 1:
                yield term.derived(f"{stem}_{other}", _scaled("{x}", factor))

    def _products(self, own: list[Term]) -> Iterator[Term]:
        """Of "24 x 500 ml" or "30 x 40 cm", for all the packs that a row has. Two lengths make an area."""
        factors = [term for term in own if self.is_a_factor(term.column)]
        packs = [
            term.column for term in own if term.is_amount and not term.column.origin and _OF_A_COUNT.search(term.name)
        ][:1]
        for first, second in zip(factors[::2], factors[1::2], strict=False):
            unit, origin = second.name.rpartition("_second")[2].lstrip("_"), first.column.origin
            power = 2 if dimensions_of(unit)[-1:] == ["length"] else 1
            wanted = next((one for one in self.request.given.units if _factor(unit, one)), unit)
            if unit and power == 1 and not self.request.given.units:
                yield Term("total_items", "{0}" + " * {1}" * len(packs), "number", (first.column, *packs))
            name = plain_name(f"{origin} {'area square' if power == 2 else 'total'} {wanted}")
            sql = _scaled("{0} * {1}" + " * {2}" * len(packs), (_factor(unit, wanted) or 1) ** power)
            if not (unit and self.request.counted and wanted not in self.request.given.units):
                yield Term(name, sql, "number", (first.column, second.column, *packs))

    def without_factors(self, own: list[Term]) -> list[Term]:
        """Their product is meant, unless the request counts packs or speaks of one side."""
        if self.request.counts_packs or self.request.speaks_of_a_side:
            return own
        products = [term for term in own if term.is_derived and self.is_a_factor(term.column)]
        factors = [column for term in products for column in term.columns]
        hidden = {name for column in factors for name in (column.name, column.origin)}
        return [
            one for one in own if one in products or not (one.column.name in hidden or self.is_a_factor(one.column))
        ]

    def _of_pairs(self, own: list[Term]) -> Iterator[Term]:
        """Of "3 of 8", or of a score."""
        for one, other in itertools.pairwise(own):
            if not one.column.origin or one.column.origin != other.column.origin:
                continue
            if "_part" in one.name and "%" in self.request.text:
                name, sql = one.name.replace("_part", "_percent"), "100.0 * {0} / nullif({1}, 0)"
            elif "_part" in one.name:
                name, sql = one.name.replace("_part", "_left"), "{1} - {0}"
            elif one.name.endswith("_first") and self.request.speaks_of_a_margin:
                name, sql = one.name.replace("_first", "_margin"), "{0} - {1}"
            else:
                continue
            yield Term(name, sql, "number", (one.column, other.column))

    def is_a_factor(self, column: Column) -> bool:
        origins = [one for one in self.schema.columns if one.name == column.origin != column.name]
        is_of_two = sum(one.origin == column.origin for one in self.schema.columns) == 2
        return is_of_two and any(A_MULTIPLE.search("".join(one.values)) for one in origins)


def _factor(own: str, wanted: str) -> float | None:
    """In a column's name, "m" is a metre and no minute."""
    return factor_between("metre" if own == "m" else own, wanted)


def _scaled(sql: str, factor: float) -> str:
    return sql if factor == 1 else f"{sql} * {factor:.12g}" if factor > 1 else f"1.0 * {sql} / {1 / factor:.12g}"
