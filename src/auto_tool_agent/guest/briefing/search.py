"""Finds the AWS operations that a request may need: the listings of its subjects, and the reads that tell the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from auto_tool_agent.guest.briefing.operations import (
    Operation,
    Service,
    listed_nouns,
    roots,
    service_index,
    stems_of,
    uncommon_services,
)
from auto_tool_agent.intent.services import (
    all_services,
    common_services,
    in_api_words,
    points_at_resources,
    services_named,
    without_names,
)
from auto_tool_agent.intent.words import Words
from auto_tool_agent.tools.aws.quirks import quirks_of

MOST_CANDIDATES = 13
_MOST_SERVICES, _SUBJECTS, _FIELDS_SHOWN = 5, 4, 3
_ONLY_NAMES = 3  # fields
_IN_NAME, _IN_FIELD, _IN_ENUM, _IN_DOCS = 3.0, 2.0, 1.2, 0.4
_NAMED, _COMMONEST, _RAREST = 3.0, 1.2, 0.6
"""The weights of services."""


@dataclass(frozen=True)
class _Subject:
    listing: Operation
    place: range
    """Of its noun among the request's words. Empty if only its service is named."""
    score: float


class Search:
    def __init__(self, request: Words, must_be_named: bool = False) -> None:
        """With `must_be_named`, only a service's name shows that AWS is meant, as where a file is named too."""
        self.request, self.named = in_api_words(request), services_named(request)
        self.words = without_names(self.request)
        self._is_pointed = bool(self.named) or points_at_resources(request)
        self._weights = self._weigh_services() if self.named or not must_be_named else {}
        self._services = [service_index(name) for name in self._weights]
        self.asked = roots(self.words.telling) - {root for one in self.named for root in service_index(one).own_roots}
        self.subjects, self._rivals = self._find_subjects()
        """The listing that fits each noun best, the request's own subject first. Then those that fit nearly as well."""
        self.details = self._find_details()
        self.may_be_about_aws = bool(self._weights)

    def candidates(self, guesses: Sequence[tuple[str, str]] = ()) -> list[Operation]:
        """The best first, each after the listing that feeds it. `guesses` are a model's, and need not exist."""
        guessed = [one for service, name in guesses if (one := self.nearest(service, name))]
        subjects, details, rivals = self.subjects, self.details, self._rivals
        ranked = [
            *subjects[:1],
            *details[:1],
            *guessed,
            *subjects[1:2],
            *details[1:3],
            *rivals[:2],
            *subjects[2:_SUBJECTS],
        ]
        found: dict[Operation, None] = {}
        for one in [*ranked, *details[3:], *rivals[2:]]:
            chain = dict.fromkeys(filter(None, [self.feeder_of(one, [*found, *subjects]), one]))
            if len(found | chain) <= MOST_CANDIDATES:
                found |= chain
        return list(found)

    def best_plan(self) -> tuple[list[Operation], bool]:
        """The operations that explain most of the request, and whether it leaves no room for others."""
        if not self.subjects:
            return self.details[:1], False
        subject = self.subjects[0]
        left = self.asked - subject.name_roots - subject.field_roots - subject.enum_roots
        nouns = [one for one in self.subjects[1:] if self._is_spoken_of(one) and not self._is_a_field(one, subject)]
        per_row = [one for one in self.details if one.is_per_row_of(subject)]
        others = [one for one in [*self.details, *nouns] if one in (*per_row, *nouns) and self._explained(one, left)]
        others = others or [one for one in nouns if self._is_named_for_its_own_fields(one, subject)]
        if left and not others and len(subject.fields) <= _ONLY_NAMES:
            others = [one for one in self.details if self._explained(one, left) and self.feeder_of(one, self._rivals)]
        plan = [subject, *others[:1]]
        if others and others[0] not in (*per_row, *nouns):  # another listing of the same things feeds it
            plan[0] = self.feeder_of(others[0], self._rivals) or subject
        rest = left - {root for one in plan for root in one.name_roots | one.field_roots}
        doubts = [
            not self.words.place_of(subject.noun[-1:]) or quirks_of(subject.model).parent or len(self.named) > 1,
            subject.service not in self.named and any(one.noun == subject.noun for one in self._rivals),
            any(one not in plan and not self._is_a_field(one, subject) for one in self.subjects[1:]),
            any(not self._is_named_after(one, subject) and len(self._explained(one, left)) < 2 for one in plan[1:]),
            any(self._is_named_after(one, subject) or self._hinted(one, rest) for one in per_row if one not in plan),
            any(rest & one.name_roots and one.name_roots > subject.name_roots for one in self.details),
            rest and sum(len(one.fields) for one in plan) <= _ONLY_NAMES,
        ]
        return plan, not any(doubts)

    def settled(self, chosen: Sequence[Operation]) -> Sequence[Operation]:
        """A small model's choice stands if it explains more of the request's words than the plan does.

        If it explains as many, it stands unless it only pads the plan, or drops a subject that the plan joins.
        """

        def with_feeders(operations: Sequence[Operation]) -> set[Operation]:
            return {*operations, *filter(None, (self.feeder_of(one, self.subjects) for one in operations))}

        def explained(operations: Sequence[Operation]) -> set[str]:
            return self.asked & {root for one in with_feeders(operations) for root in one.name_roots | one.field_roots}

        plan = self.best_plan()[0]
        gain = len(explained(chosen)) - len(explained(plan))
        is_padded = not gain and with_feeders(chosen) >= set(plan) and (len(plan) > 1 or explained(plan) == self.asked)
        joined = {one for one in plan if one in self.subjects and one.service in (*self.named, plan[0].service)}
        drops_one = len(joined) > 1 and not joined <= with_feeders(chosen)
        if gain < 0 or is_padded or (drops_one and not gain):
            return plan
        by_noun = {(one.service, *one.noun, one.is_listing): one for one in sorted(chosen, key=lambda one: one.version)}
        return [one for one in chosen if one in by_noun.values()]  # of ListObjects and ListObjectsV2, the newer

    def feeder_of(self, operation: Operation, listings: Iterable[Operation]) -> Operation | None:
        """The listing whose rows give it its parameters: one of these if any will do, else its service's own."""
        if not operation.required:
            return None
        if feeder := next((one for one in listings if one.is_listing and operation.fed_by(one)), None):
            return feeder
        service = service_index(operation.service)
        own = [one for one in service.reads if one.is_listing and operation.fed_by(one)]
        return max(own, key=lambda one: (one.name_roots <= operation.name_roots, service.centrality(one)), default=None)

    def matched_fields(self, operation: Operation) -> list[str]:
        """Those whose names or values the request speaks of."""
        service = service_index(operation.service)
        asked = self.asked - (self.subjects[0].name_roots if self.subjects else set())

        def fit(path: tuple[str, ...]) -> float:
            own, enum = roots(stems_of(path[-1])), getattr(operation.fields[path], "enum", ())
            values = roots(stem for value in enum[:40] for stem in stems_of(value))
            by_name = sum(map(service.rarity, own & asked)) * len(own & asked) / max(len(own), 1)
            return float(by_name + 0.5 * sum(map(service.rarity, values & asked))) / math.pow(len(path), 0.3)

        best = sorted(operation.fields, key=fit, reverse=True)
        return list(dict.fromkeys(path[-1] for path in best[:_FIELDS_SHOWN] if fit(path) > 0.4 * fit(best[0]) > 0))

    def nearest(self, service: str, name: str) -> Operation | None:
        """A name that does not exist still says what is looked for."""
        if service not in all_services():
            return None
        index, wanted = service_index(service), roots(stems_of(name)[1:])
        return index.find(name) or max(
            (one for one in index.reads if wanted & one.name_roots),
            key=lambda one: self._fit(one, wanted) / (1 + 0.5 * len(one.name_roots - wanted)),
            default=None,
        )

    def _weigh_services(self) -> dict[str, float]:
        """Those that are named, and those that list something which the request speaks of."""
        common = common_services()
        usual = {name: _COMMONEST - (_COMMONEST - _RAREST) * rank / len(common) for rank, name in enumerate(common)}
        likely = {name: self._best_noun(name) * usual[name] for name in common}
        if not self.named and not any(likely.values()):
            likely |= {name: size for name in uncommon_services() if (size := self._best_noun(name)) >= 2}
        weights = {name: _NAMED - 0.1 * rank for rank, name in enumerate(self.named)}
        for name in sorted(filter(likely.get, likely), key=likely.__getitem__, reverse=True):
            if len(weights) < _MOST_SERVICES:
                weights.setdefault(name, usual.get(name, _RAREST))
        return weights or {name: usual[name] for name in common[:_MOST_SERVICES] if self._is_pointed}

    def _best_noun(self, service: str) -> float:
        """One singular word counts only in a request that points at things which exist."""
        places = [self.words.place_of(list(noun)) for noun in listed_nouns(service) if set(noun) & self.words.telling]
        plain = [
            one for one in places if one and (self._is_pointed or len(one) > 1 or not self.words.is_singular(one[-1]))
        ]
        return max(map(self._prominence, plain), default=0)

    def _prominence(self, place: range) -> float:
        """A long, plural or early noun is more likely the request's subject."""
        return len(place) + 0.3 * (not self.words.is_singular(place[-1])) + 0.4 / (1 + 0.2 * place.start)

    def _find_subjects(self) -> tuple[list[Operation], list[Operation]]:
        listings = [one for service in self._services for one in service.reads if one.is_listing]
        best: list[_Subject] = []
        rivals = []
        for found in sorted(filter(None, map(self._as_subject, listings)), key=lambda one: -one.score):
            if all(set(found.place).isdisjoint(one.place) for one in best):
                best.append(found)
            elif any(set(found.place) >= set(one.place) for one in best):
                rivals.append(found.listing)
        starts = {one.place.start for one in best}

        def order(one: _Subject) -> tuple[bool, bool, int]:
            """In "instance snapshots", "the version of each cluster" and "an instance's tag", one noun is a part."""
            is_singular = self.words.is_singular(one.place[-1])
            is_aside = one.listing.service not in self.named and (bool(self.named) or is_singular)
            is_partial = len(one.place) < len(one.listing.noun) and len(best) > 1
            is_a_field = any(self._is_a_field(one.listing, other.listing) for other in best if other is not one)
            return is_aside, is_singular and (one.place.stop in starts or is_partial or is_a_field), one.place.start

        subjects = [one.listing for one in sorted(best, key=order)]
        for service in reversed([one for one in self._services if one.name in self.named]):
            if all(one.service != service.name for one in subjects) and (main := self._main_listings(service)):
                subjects.insert(any(one.service in self.named for one in subjects[:1]), main[0])
                rivals += main[1:]
        return subjects, rivals

    def _as_subject(self, listing: Operation) -> _Subject | None:
        """Once the service is named, a part of the noun will do: RDS's "DB instances" are just instances."""
        noun, service = listing.noun, service_index(listing.service)
        parts = [
            noun,
            *(noun[start:] for start in range(1, len(noun))),
            *(noun[:end] for end in range(len(noun) - 1, 0, -1)),
        ]
        for part in parts if listing.service in self.named else parts[:1]:
            is_telling = set(part) & self.words.telling and (part == noun or roots(part) - service.own_roots)
            if is_telling and (place := self.words.place_of(part)):
                if part[-1] != noun[-1] and self.words.is_singular(place[-1]):
                    continue
                left_out = len(listing.name_roots - roots(self.words.ordered) - service.own_roots)
                fit = self._prominence(place) * 0.7**left_out * self._weights[listing.service]
                standing = 0.15 * math.log1p(service.centrality(listing)) + 0.05 * listing.version
                support = 0.05 * self._fit(listing, self.asked - listing.name_roots) + 0.0005 * min(
                    len(listing.fields), 40
                )
                return _Subject(listing, place, fit * (1 + standing + support))
        return None

    def _main_listings(self, service: Service) -> list[Operation]:
        """Those of the resources which most of the service's operations are about."""
        listings = [one for one in service.reads if one.is_listing and one.noun]
        return sorted(listings, key=lambda one: -service.centrality(one) - 2 * self._fit(one, self.asked))[:2]

    def _find_details(self) -> list[Operation]:
        """The reads that tell what the first subject's own rows do not."""
        subject, listings = next(iter(self.subjects), None), self.subjects[:_SUBJECTS]
        asked = self.asked - (subject.name_roots if subject else set())
        near = {*self.named, *(one.service for one in listings)}
        scored = {}
        for service in [one for one in self._services if one.name in near] or self._services:
            for one in service.reads:
                fit = self._fit(one, asked, subject) + sum(_describes(one, listing) for listing in listings[:2])
                if one is subject or not fit:
                    continue
                fed = [rank for rank, listing in enumerate(listings) if one.fed_by(listing)]
                is_spelt_out = len(one.noun) > 1 and self.words.place_of(one.noun)
                reach = 1.0 - 0.2 * fed[0] if fed else 0.9 if is_spelt_out else 0.35 if one.needs else 0.6
                is_near = subject is None or service.name in (subject.service, *self.named) or fed[:1] == [0]
                scored[one] = fit * reach * (1 if is_near else 0.5) + 0.01 * one.version
        return sorted(scored, key=lambda one: -scored[one])[:MOST_CANDIDATES]

    def _fit(self, operation: Operation, asked: set[str], subject: Operation | None = None) -> float:
        """Words that the subject's own fields have count for less, and so does a name with other words in it."""
        service = service_index(operation.service)
        own = operation.name_roots - (subject.name_roots if subject else set()) - service.own_roots
        known = subject.field_roots if subject else set()
        fit = sum(
            _strength(root, operation) * (0.15 + service.rarity(root)) * (0.6 if root in known else 1) for root in asked
        )
        return fit * (0.6 + 0.6 * len(own & asked) / len(own) if own else 1.1)

    def _is_spoken_of(self, listing: Operation) -> bool:
        """One singular word is likely there by chance if it is another service's, or only a part of the noun."""
        is_near, whole = listing.service in (*self.named, self.subjects[0].service), self.words.place_of(listing.noun)
        place = whole or self.words.place_of(listing.noun[-1:])
        if not place:
            return is_near
        return len(place) > 1 or not self.words.is_singular(place[-1]) or bool(whole and is_near)

    def _is_a_field(self, listing: Operation, subject: Operation) -> bool:
        """An instance has its InstanceType, so nobody needs the listing of types."""
        return any(roots(stems_of(path[0])) == listing.name_roots for path in subject.fields)

    def _is_named_for_its_own_fields(self, listing: Operation, subject: Operation) -> bool:
        """Whether it is of another service that is named, and has at its top a word that the subject's top lacks."""
        ours, theirs = (
            roots(stem for key in one.layout.members for stem in stems_of(key)) for one in (subject, listing)
        )
        is_named = listing.service in self.named and listing.service != subject.service
        return is_named and bool(self._explained(listing, self.asked & theirs - ours - subject.name_roots))

    def _explained(self, operation: Operation, left: set[str]) -> set[str]:
        """The words that its name, its fields or their values have, and that few others of its service have."""
        rarity, values = (
            service_index(operation.service).rarity,
            operation.enum_roots if operation.is_listing else set(),
        )
        found = left & (operation.name_roots | operation.field_roots | values)
        return {root for root in found if root in operation.name_roots or rarity(root) > 0.3}

    def _hinted(self, operation: Operation, rest: set[str]) -> bool:
        """Whether it has, anywhere, a rare word that the plan leaves unexplained."""
        rarity = service_index(operation.service).rarity
        return any(_strength(root, operation) and rarity(root) > 0.3 for root in rest)

    def _is_named_after(self, operation: Operation, subject: Operation) -> bool:
        own = operation.name_roots - subject.name_roots - service_index(operation.service).own_roots
        return (
            bool(own)
            and own <= self.asked
            and not (own <= subject.field_roots and operation.needs and not operation.fed_by(subject))
        )


def _strength(root: str, operation: Operation) -> float:
    places = [
        (_IN_NAME, "name_roots"),
        (_IN_FIELD, "field_roots"),
        (_IN_ENUM, "enum_roots"),
        (_IN_DOCS, "documented_roots"),
    ]
    return next((weight for weight, where in places if root in getattr(operation, where)), 0.0)


def _describes(operation: Operation, listing: Operation) -> float:
    """Many listings give little but names, so the read that describes one row may be wanted for any question."""
    own = [stem for stem in operation.noun if stem not in listing.noun]
    is_general = set(own) <= {"attribut", "configur", "config", "sett"} and set(listing.noun[-1:]) <= set(
        operation.noun
    )
    return 0.8 * bool(
        is_general and operation.service == listing.service and operation.required and operation.fed_by(listing)
    )
