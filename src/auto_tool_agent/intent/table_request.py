"""What a request about a table says outright, to which a query for it must then keep."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from auto_tool_agent.intent.given import Given, with_plain_amounts
from auto_tool_agent.intent.questions import has_form, says
from auto_tool_agent.intent.sequences import SequenceWords
from auto_tool_agent.intent.values import pieces_of
from auto_tool_agent.intent.wording import Wording
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.quantities import PACKS, quantities_in

_STATISTICS = {
    "MEDIAN": r"\b(median|p50)",
    "AVG": r"\b(averag|avg|(?<!\bI )(?<!\bwe )mean\b)",
    "STDDEV": r"\b(standard dev|std ?dev)",
}
_A_GROUP = (
    r"\b(per|each|every|(?<!going )by)\b(?! \W?\d| (?:it|how|over|more|at|in|on|with|without)\b)"
    r"(?= (?:of the |(?:type|kind|sort) of )?([^\W_]+(?: \w+){0,2}))"
)
_A_LIMIT = r"(?i)\b(?:top|bottom|first|last|the|which|list|show|me|our) (\d{1,3}) (?=[a-z])"
_SUPERLATIVE = r"(?!(inter|requ|for|harv|cont|inv|manif|dig|arr|prot|sugg|hon|ing|(nor|sou)thw)est\b)\w{3,}est"
_AN_EXTREME = rf"\b(max\w*|min|minimum|(?<!\bat )(most|least)|best|worst|peak|{_SUPERLATIVE})\b"
_A_QUALIFIER = (
    r"\b(?:of|for|the|all|many|among|our|my|total|only) (\w{3,}(?:ed|ful)|(?:in)?(?:active|valid)|idle|open|late|slow"
    r"|large|small|big|expensive|cheap|new|old|good|bad|busy|urgent|live|stale) \w+s\b"
)
Comparison = Literal["", "change", "neighbour", "running total"]
_BEYOND_A_QUERY = [
    r"correlat|percentile|quartile|variance|ratios?\b|fraction|proportion|weighted|moving|rolling|outlier|trend",
    r"duplicat|twice|more than once|streak|(?<!two )\b\w+ in a row|second \w+est",
    r"difference between|spread|round(ed)? to(?! (\d|one|two) d)",
    r"pivot|histogram|(an?|bar|line|pie) chart|plot (of|the|a)\b|graph|convert",
    r"contain(s|ing)?\b|(?<!, )(start|begin|end)(s|ing)? with",
    r"(which|what|each|per|every|any|all|more|one|blank|empty|missing|many) (\w+ )?(column|field|cell)s?\b|incomplete",
    r"\d+xx\b|(both|either) sides?|than (any|all|every)\b|own (column|field)",
    r"(with|add\w*|plus|after|less) (an? )?\d+ ?%|(summer|winter|spring|autumn)\b|half of \d",
    r"(?<!leave the )(first|second|third|fourth|1st|2nd|3rd|4th) quarter",
    r"(above|below|than) .*(average|mean|median).* (their|its) \w",
    r"in (thousands|millions|billions)|(mean|median|average|total|(?!lat)\w{3}est)\b.*\bminus (the|its)",
    r"how (much|many|far)\b.*\b(average|mean|median|\w{3}est)\b.*\b(than|exceed) (the|th[oa]|it)(?!.* (before|prev))",
    r"(count|treat)\w* .*\bas (zero|0)\b",
    r"(median|average|mean) of (the|those|these|their) (\w+ )?(totals|counts|sums)",
    r"\d+(st|nd|rd|th)? (of )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(\b|\w*(y|ch|il|e|st|er)\b)(?!,? \d{4})",
    r"(whose|an?) (median|average|mean|total)\b.*\b(than|over|under|above|below|least|exceed)",
    r"(percent\w*|share) of (\w+ ){0,2}(spend|cost|revenue|sales|total|value|income|budget|amount)",
]


def _has_form(form: str) -> cached_property[bool]:
    return cached_property(lambda request: has_form(request.text, form))


@dataclass(frozen=True)
class TableRequest:
    whole: str
    comparison: Comparison = ""
    """What it wants of the rows before or after each one. That is set once the table is known."""

    @cached_property
    def text(self) -> str:
        """Without the files' names, which would match a column or a value by chance."""
        text = self.whole
        for path in reversed([piece for piece in pieces_of(text) if piece.kind in ("path", "url")]):
            text = f"{text[: path.start]}it{text[path.end :]}"
        return re.sub(r"(?i)\bopen it\b", "see it", with_plain_amounts(text))

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.text)

    @cached_property
    def given(self) -> Given:
        return Given(self.text)

    @cached_property
    def sequence(self) -> SequenceWords:
        return SequenceWords(self.text)

    @cached_property
    def groupings(self) -> list[tuple[str, list[str]]]:
        """Each "per", "each" or "by", with the stems after it."""
        return [(word, stems(phrase)) for word, phrase in re.findall(_A_GROUP, self.text.lower())]

    @cached_property
    def counted(self) -> list[str]:
        """The words after "how many". Days and the like are mostly rows."""
        return re.findall(r"\b(?:how many|number of) (?:square )?(?!in\b|day|week|month|year)(\w+)", self.text.lower())

    @cached_property
    def lacking(self) -> list[str]:
        """The stems after "no" or "without"."""
        after = r"\b(?:no|without|lack\w*|missing) (?:an? |any |their |the )?(\w+)"
        return stems(" ".join(re.findall(after, self.text.lower())))

    @cached_property
    def qualifiers(self) -> list[str]:
        """Words that pick some rows, as in "failed requests" or "idle instances"."""
        return re.findall(_A_QUALIFIER, self.text.lower())

    @cached_property
    def figures(self) -> list[str]:
        """Its numbers, but for those in a date or a name, or one that only counts, as that in "the four teams" does."""
        text = (
            self.given.unnamed
            if self.ranks
            else re.sub(r"(?i)\b(the|our|all) \d\d? (?=[a-z]+s\b)", "", self.given.unnamed)
        )
        return list(dict.fromkeys(f"{one.number.normalize():f}" for one in quantities_in(text)))

    @cached_property
    def limits(self) -> list[str]:
        """As in "top 5" and "the 3 slowest"."""
        return re.findall(_A_LIMIT, self.given.unnamed) if self.ranks else []

    # The answer that it wants

    @cached_property
    def statistics(self) -> list[str]:
        """A mean beside a median is mostly the one that is not wanted."""
        found = [name for name, pattern in _STATISTICS.items() if re.search(pattern, self.text, re.I)]
        return found if self.wants_several or "MEDIAN" not in found else ["MEDIAN"]

    @property
    def wants_a_share(self) -> bool:
        return has_form(re.sub(r"(?i)percentage points?", "", self.text), "share") and not (
            self.wants_change_in_percent or self.statistics
        )

    @property
    def wants_a_figure(self) -> bool:
        return has_form(self.text, "figure") or has_form(self.text, "a count") or self._adds_up

    @property
    def ranks(self) -> bool:
        return has_form(self._without_the_latest, "ranking") or self.wants_an_extreme

    @property
    def wants_an_extreme(self) -> bool:
        return bool(re.search(_AN_EXTREME, self._without_the_latest, re.I))

    @property
    def _without_the_latest(self) -> str:
        """Where rows are compared, that word picks a row and ranks nothing."""
        return re.sub(r"(?i)\b(latest|newest|most recent)\b", "", self.text) if self.compares_rows else self.text

    @property
    def may_want_rows(self) -> bool:
        if self.wants_a_share or (self.statistics and not self.is_against_a_statistic):
            return False
        is_of_each_row = self.compares_rows and (self.says_each or not has_form(self.text, "a count"))
        is_of_each_row &= not self.counts_times
        return is_of_each_row or self.asks_which or not self.wants_a_figure

    @property
    def is_surely_for_figures(self) -> bool:
        """Though it has a word such as "cause" or "review", which may ask for an explanation."""
        return bool(self.statistics or self.wants_a_count or self.figures) and not self._asks_why

    @property
    def is_beyond_a_query(self) -> bool:
        """Whatever the table holds."""
        has_several_sources = sum(piece.kind in ("path", "url") for piece in pieces_of(self.whole)) > 1
        return self._needs_more_than_sql or self.wants_an_action or has_several_sources

    @property
    def is_plain(self) -> bool:
        """Whether it is of a kind that one query over one table can answer."""
        forms = ("statistic", "share", "filter", "lacks a value")
        is_known = (
            self.figures
            or self.compares_rows
            or self.wants_a_figure
            or self.ranks
            or self.compares
            or any(has_form(self.text, form) for form in forms)
        )
        given = self.given
        obstacles = [
            self._is_cumulative and not self.compares_rows,
            self.comparison == "running total" and (len(self.figures) > 1 or (self.figures and self.says_each)),
            self.statistics and self.wants_several and self._names_another_figure,
            self._goes_on_from_a_row and not (self.compares_rows or self.figures or given.dates or given.dated_months),
            self.compares_rows and self._repeats_a_figure,
            self.limits and self.says_each,
            len(self.figures) > 1 and (self.has_alternatives or self.wants_a_share),
            given.months and (given.dated_months or given.span_of_months),
            given.dated_months[1:] and not self.has_a_range,
        ]
        return bool(is_known) and not any(obstacles)

    @property
    def _repeats_a_figure(self) -> bool:
        """As "over 90 where the one before was under 90" does, which is about no change."""
        numbers = [one.number for one in quantities_in(self.given.unnamed)]
        return len(set(numbers)) < len(numbers)

    @property
    def is_of_totals(self) -> bool:
        """As "takings per day on average" may be."""
        return has_form(self.text, "statistic of totals") or has_form(self.text, "statistic per period")

    wants_a_count = _has_form("count")
    may_want_a_count = says(r"\b(how (many|often)|count|number|no\. of|tally|most|fewest|least|busiest|quietest)\b|#")
    counts_for_each = says(r"\b(median|average|mean) (number|count) of\b")
    counts_packs = says(rf"\b(how many|number of|total) ({PACKS})\b")
    speaks_of_a_side = says(
        r"\b(wid(e|th)\w*|long(er|est)?|length|tall\w*|height|thick\w*|narrow\w*|(pack|case) size)\b"
    )
    speaks_of_a_margin = says(
        r"\b(margin|(w[io]n\w*|victor\w+|beat\w*) (\w+ ){0,2}by|(bigg|larg|heavi)est (win|victory))"
    )
    counts_times = says(r"\b(how (many times|often)|number of times)\b")
    wants_a_sum = says(r"\b(how m(any|uch)|total|sum|count|percent\w*|share)\b")
    wants_distinct = says(r"\b(distinct|different|unique|separate)\b")
    wants_several = says(r"\band\b")
    wants_arithmetic = says(
        r"\b(times|multipl|minus|plus|divided|revenue|worth|value|margin|profit|left|remain|combin)"
    )
    wants_an_order = says(
        r"^(?!.*\b(top one|which one|only the one|winner)\b)"
        r".*\b(?<!n't )(?<!not )(?<!out of )(sort(ed)?\b(?! of)|order(ed)? by|in order"
        r"|rank\w*|(a|de)scending|\w+est (first|to \w+est))\b"
    )
    wants_the_highest = says(
        r"\b(top(?!.*\w{3}est\b)|max\w*|(?<!\bat )most(?! recent)|peak"
        r"|(high|larg|bigg|great|long|heavi|tall|dear|busi|steep|sharp|wid|deep|farth|furth)est)\b"
    )
    wants_the_lowest = says(r"\b(bottom|min|minimum|(?<!\bat )least|(few|low|small|short|cheap|light|quiet)est)\b")
    wants_the_slowest = says(r"\bslowest\b|\bworst\b(?=.*\b(time|latency|delay|wait))")
    wants_the_fastest = says(r"\b(fast|quick)est\b|\bbest\b(?=.*\b(time|latency|delay|wait))")
    wants_the_latest = says(
        r"^((?!\bthan (?!\W?\d)).)*\b(?<!since )(?<!from )(?<!with )"
        r"((the|its|their|his|her|'s) last(?! time)|latest|last two|most recent|newest)\b"
    )
    asks_which = says(
        r"^(?!.*\b(how many|(?<!same )number of (?!.*\w{3}est)))"
        r"((.*[.:,?-] )?\W*(\w+ ){0,2}(which|who|whose|when|what (date|day))\b|\W*name\b)"
    )
    wants_one_each = says(r"\b(has|have|did|does|do|is|was) each\b")
    says_each = says(r"\b(each|every|per(?! it\b))\b")
    must_group = says(
        r"\b(for|in|at|of|from) (each|every)\b|^\W*(per|by)\b(?! how)"
        r"|\b(split|grouped|(broken|break\w*( \S+){0,3}) down) by\b"
    )
    may_group = says(r"\b(each|every|per|by|across|breakdown|respective\w*|compar\w+|versus|vs|and|their)\b")
    _names_another_figure = says(r"\b(total|sum|count|how many|min|minimum|max|maximum|highest|lowest)\b")
    has_a_range = says(r"\b(between|from(?! it\b)|to|through|since|until|after|before|onwards?|than|over|under)\b")
    has_alternatives = says(r"\bor\b(?! (more|less|over|under|above|below|\w+er)\b)")
    wants_an_action = says(
        r"(^|[.,;:]|\b(and|then|please|you))\s*(delete|remove|drop|update|set|insert|change|replace|rename|fill|fix"
        r"|clean|send(?! me)|e-?mail|post|upload|save|export|copy|move|merge|join|create|mark|tag"
        r"|split(?! (\w+ )?by)|add(?! (\w+ ){0,3}up)) "
    )
    _asks_why = says(r"\b(why|explain|summar|diagnose|investigate|analy[sz]e|assess\b|recommend|suggest)")
    _goes_on_from_a_row = says(r"\bonwards?\b|\bstarting (with|from|at)\b")
    _adds_up = says(
        r"\b(tot up|tally|altogether|in all|all told|combined|adds? (\w+ ){0,3}up|comes? to"
        r"|what d(o|oes|id) .* (cost|pay|spend))\b"
    )
    _is_cumulative = says(r"\b(cumulative|running (total|count|score|sum|balance|tally|clock))")
    _needs_more_than_sql = says(rf"\b({'|'.join(_BEYOND_A_QUERY)})|% of (\w+ )?(spend|cost|revenue|total)")

    # Its conditions

    @property
    def is_against_a_statistic(self) -> bool:
        return bool(self.statistics) and has_form(self.text, "against a statistic")

    @property
    def may_be_about_gaps(self) -> bool:
        """A statistic leaves them out anyway, so there a word such as "blank" is mostly an aside."""
        is_an_aside = self.skips_gaps or (self.statistics and not self._has_none)
        return has_form(self.text, "lacks a value") and not (is_an_aside or self.compares_rows)

    @property
    def is_about_gaps(self) -> bool:
        return self.may_be_about_gaps and (self._has_none or self._speaks_of_gaps)

    compares = says(
        r"\b(than|above|below|over|under|exceed\w*|beat\w*|w[io]n|los[te]|dr[ae]w|same|equal\w*|differ\w*)\b"
    )
    excludes_a_change = says(r"(\bnot|n't|\bnever) (\w+ )?(fall|drop|go|de)")
    says_than = says(r"(?<!other )(?<!rather )\bthan (?!what|the (others|rest))")
    excludes = says(
        r"\b(not?|non|never|except|exclud\w+|other than|apart|aside|outside|without|but|out|ignor\w+)\b|n't\b"
    )
    leaves_some_out = says(r"\b(except|exclud\w+|other than|apart from|leav\w+ (out|aside)|not counting)\b")
    is_against_all = says(r"\b(overall|of all|whole|entire)\b")
    joins_columns = says(r"\b(n?or|and|all|both)\b")
    speaks_of_two = says(r"\b(n?either|both)\b")
    lacks_them_all = says(r"^(?!.*\b(or both|either|at least one)\b).*\b(neither|both|no|without)\b")
    speaks_of_having = says(r"\b(have|has|had|with|gave|given?|filled|recorded|provided)\b")
    speaks_of_zero = says(r"\b(zero|negative|positive)\b")
    may_mean_zero = says(r"\b(no|none|nothing|free|out of stock|overdrawn|loss|profit|freez\w+|nil)\b")
    speaks_of_a_sex = says(r"\b((fe)?males?|(wo)?m[ae]n|boys?|girls?)\b")
    _has_none = says(r"\b(lack\w*|without|w/o|neither|(has|have|had|with|gave|got) no(body|thing)?)\b")
    _speaks_of_gaps = says(
        r"\b(missing|blanks?|empty)\b"
        r"|(\bnot|n't|\bnever|\bnobody|\bno one) (\w+ ){0,2}(filled|entered|recorded|given|provided|logged)\b"
    )
    skips_gaps = says(
        r"\b(ignor|exclud|skip(ping)?\b|omit|disregard|leav\w+ out|not count).{0,30}"
        r"\b(miss|blank|empt|null|no\b|(were|was|are|is)(n't| not) \w+ed\b)"
    )

    # Times, and the row before

    @property
    def compares_rows(self) -> bool:
        return bool(self.comparison)

    @property
    def is_about_change(self) -> bool:
        return self.comparison == "change"

    @property
    def wants_change_in_percent(self) -> bool:
        return self.is_about_change and bool(re.search(r"(?i)%|\bper ?cent(?!\w* points?)|\bgrowth rate", self.text))

    @property
    def picks_by_direction(self) -> bool:
        """As "how often did it fall" does, and "how far did it fall" or "fell by over 5" does not."""
        wants_figures = self.wants_an_extreme or self.statistics or self.sequence.asks_how_far
        return self.sequence.has_a_direction and not (wants_figures or self.sequence.wants_signs)

    is_about_a_duration = says(
        r"\b(days|hours|minutes|how long|duration|time|stay\w*|took|takes?|wait\w*|late|delay\w*)\b"
    )
    needs_a_calendar = says(
        r"\b(weekday|weekend|(mon|tues|wednes|thurs|fri|satur|sun)day|today|yesterday|ago\b|overdue|to date"
        r"|(last|past|this|next) (\d+ )?(hour|day|week|month|quarter|year))"
    )
    is_about_years = says(r"\b((19|20)\d\d\b|year|annual)")
    is_about_months = says(r"\bmonth")
    is_about_days = says(r"\b(day|daily|date)")

    @property
    def periods(self) -> list[str]:
        """Those by which it groups, other than by "per day", "per month" or "per year"."""
        found = re.findall(r"\b(?:which|what|per|each|every|by|\w+est) (hour|week|quarter)\b", self.text.lower())
        series = r"\b((?:dai|(?:week|month|quarter|year|hour))ly)\b" + r"(?= average| mean| median)" * bool(
            self.statistics
        )
        return found + re.findall(series, self.text.lower())
