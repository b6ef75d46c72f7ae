"""What a request about a table says outright, to which a query for it must then keep."""

import calendar
import itertools
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.intent.words import Words, stem, stems
from auto_tool_agent.tools.quantities import dimensions_of, quantities_in

_STATISTICS = {"MEDIAN": r"\b(median|p50)", "AVG": r"\b(average|avg|mean\b)", "STDDEV": r"\b(standard dev|std ?dev)"}
_COUNTS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_A_COUNT = rf"(?i)(?<!between )(?<!all )(?<!last )\b({'|'.join(_COUNTS)})\b(?! consecutive| successive| most| latest)"
_MONTHS = rf"\b(?:(?i:{'|'.join(name for name in calendar.month_name[1:] if name != 'May')})|May)\b"
_BEFORE_A_UNIT = r"(?:\bin |\d ?|\bhow many (?!day|week|month|year)|\bsquare |\btotal |\()"
_AN_ID = r"^(?!p50$).*(\d|^/|[@_]|\w\.\w\w)"
_A_GROUP = r"\b(per|each|every|(?<!going )by)\b(?! it\b)(?= (?:of the |(?:type|kind|sort) of )?([^\W_]+(?: \w+)?))"
_A_LIMIT = r"(?i)\b(?:top|bottom|first|last|the|which|list|show|me|our) (\d{1,3}) (?=[a-z])"
_SUPERLATIVE = r"(?!(inter|requ|for|harv|cont|inv|manif|dig|arr|prot|sugg|hon|ing|(nor|sou)thw)est\b)\w{3,}est"
_A_QUALIFIER = (
    r"\b(?:of|for|the|all|many|among|our|my|total|only) (\w{3,}(?:ed|ful)|(?:in)?(?:active|valid)|idle|open|late|slow"
    r"|large|small|big|expensive|cheap|new|old|good|bad|busy|urgent|live|stale) \w+s\b"
)
_FALL = "fall|fell|drop|decreas|declin|los[est]|shr[aiu]nk"
_LESS = "lower|fewer|less(?<!or less)|cheaper|smaller|lighter|shorter|colder|cooler|below|down"
_RISE = r"ris|rose|gain|increas|gr[eo]w|up\b"
_OF_CHANGE = (
    r"\b(next(?! to)|prior|predecessor|successor|(?:in|de)creas\w+|gr[eo]w(?:s|th)?|rises?|rose|falls?|fell|gain\w*"
    r"|drop(?:s|ped)?(?! out)|chang\w+|jump\w*|improv\w+|shr[aiu]nk|declin\w+)\b"
)
_BEYOND_A_QUERY = [
    r"correlat|percentile|quartile|variance|ratios?\b|fraction|proportion|weighted|moving|rolling|outlier|trend",
    r"duplicat|twice|more than once|streak|in a row|second \w+est|difference between|spread|round(ed)? to",
    r"pivot|histogram|chart|plot (of|the|a)\b|graph|convert|contain|(?<!, )(start|begin|end)(s|ing)? with",
    r"(which|what|each|per|every|any|all|more|one|blank|empty|missing|many) (\w+ )?(column|field|cell)s?\b|incomplete",
    r"\d+xx\b|decimal place|(with|add\w*|plus|after|less) (an? )?\d+ ?%|(summer|winter|spring|autumn)\b|half of \d",
    r"(first|second|third|fourth|1st|2nd|3rd|4th) quarter|(above|below|than) .*(average|mean|median).* (their|its) \w",
    r"(count|treat)\w* .*\bas (zero|0)\b",
    r"(median|average|mean) of (the|those|these|their) (\w+ )?(totals|counts|sums)",
    r"\d+(st|nd|rd|th)? (of )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(\b|\w*(y|ch|il|e|st|er)\b)(?!,? \d{4})",
    r"(whose|an?) (median|average|mean|total)\b.*\b(than|over|under|above|below|least|exceed)",
    r"(percent\w*|share) of (\w+ ){0,2}(spend|cost|revenue|sales|total|value|income|budget|amount)",
]


def _says(pattern: str) -> cached_property[bool]:
    return cached_property(lambda request: bool(re.search(pattern, request.text, re.I)))


def _has_form(form: str) -> cached_property[bool]:
    return cached_property(lambda request: has_form(request.text, form))


@dataclass(frozen=True)
class TableRequest:
    whole: str

    @cached_property
    def text(self) -> str:
        """Without the files' names, which would match a column or a value by chance."""
        text = self.whole
        for path in reversed([piece for piece in pieces_of(text) if piece.kind in ("path", "url")]):
            text = f"{text[: path.start]}it{text[path.end :]}"
        return re.sub(r"(?i)\bopen it\b", "see it", text)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.text)

    # The table's columns and values

    def names(self, column: str) -> bool:
        """Whether it has every word of a column's name, units aside."""
        own = {one for one in stems(column) if not dimensions_of(one)} or set(stems(column))
        return bool(own) and own <= {*self.words.ordered, *map(stem, self.figures)}

    def speaks_of(self, column: str) -> bool:
        """Of any word in a column's name, which may be cut short, as "lat" is, or in parts, as "e-mail" is."""
        starts = {*re.findall(r"[a-z]{3,}", column.lower()), re.sub(r"\W|_", "", column.lower())} - {
            "the",
            "per",
            "for",
        }
        is_cut_short = any(one.startswith(start) for one in self.words.telling for start in starts if len(start) > 2)
        return is_cut_short or not self.words.telling.isdisjoint(stems(column))

    def sorts_by(self, column: str) -> bool:
        """As "whose status is" and "by region and status" do. Elsewhere the word may only say what a row is."""
        around = (
            r"\b(?:whose|with|by|per|each|and|the) (\w+)(?= (?:is|was|of)\b)|\b(?:whose|with|by|per|each|and) (\w+)"
        )
        words = [word for found in re.findall(around, self.text.lower()) for word in found]
        return self.names(column) and not set(stems(column)).isdisjoint(stems(" ".join(words)))

    def resembles(self, value: str) -> bool:
        """As "production" does "prod", and "vans" does "Dry van"."""
        pairs = map(sorted, itertools.product(self.words.telling, Words.of(value).telling))
        return any(short == long or (len(short) > 3 and long.startswith(short)) for short, long in pairs)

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

    # Its own values

    @cached_property
    def figures(self) -> list[str]:
        """Its numbers, but for those in a date or a name, or one that only counts, as that in "the four teams" does."""
        text = self._unnamed if self.ranks else re.sub(r"(?i)\b(the|our|all) \d\d? (?=[a-z]+s\b)", "", self._unnamed)
        return list(dict.fromkeys(f"{one.number.normalize():f}" for one in quantities_in(text)))

    def unit_after(self, figure: str) -> str:
        return next((one.word for one in quantities_in(self._unnamed) if one.number == Decimal(figure)), "")

    @cached_property
    def limits(self) -> list[str]:
        """As in "top 5" and "the 3 slowest"."""
        return re.findall(_A_LIMIT, self._unnamed) if self.ranks else []

    @cached_property
    def dates(self) -> list[str]:
        return [str(piece.value) for piece in self._pieces if piece.kind == "date"]

    @cached_property
    def dated_months(self) -> list[str]:
        """Such as 2025-06, for "June 2025"."""
        found = re.findall(rf"({_MONTHS}),? (\d{{4}})\b", self._undated)
        return [f"{year}-{list(calendar.month_name).index(name.title()):02}" for name, year in found]

    @cached_property
    def months(self) -> list[int]:
        """Those with no year."""
        return [list(calendar.month_name).index(name.title()) for name in re.findall(_MONTHS, self._unnamed)]

    @cached_property
    def units(self) -> list[str]:
        """Those in which it gives or wants an amount."""
        found = re.findall(rf"{_BEFORE_A_UNIT}(?=([a-z]+))", self._unnamed.lower())
        return [unit for unit in dict.fromkeys(found) if dimensions_of(unit) and unit != "in"]

    @cached_property
    def proper_names(self) -> list[str]:
        """What it quotes, its ids, and its runs of capitalised words that start no sentence."""
        names = [piece for piece in self._pieces if piece.kind == "name" and piece.text not in self._unnamed]
        ids = [one.text for one in names if one.end - one.start > len(one.text) or re.search(_AN_ID, one.text)]
        runs = re.findall(r"(?<=[\w,] )(?!I\b)[A-Z][\w&-]*(?: [A-Z\d][\w&-]*)*", self._unnamed)
        found = [one for one in dict.fromkeys([*ids, *runs]) if not re.fullmatch(rf"{_MONTHS}.*|IDs?|UTC|\w+day", one)]
        return [one for one in found if len(one) > 1 and not dimensions_of(one.lower())]

    @cached_property
    def _pieces(self) -> list[Value]:
        return pieces_of(self.text)

    @cached_property
    def _undated(self) -> str:
        """Without its dates and ids, and with "two" as 2."""
        text = re.sub(_A_COUNT, lambda found: str(_COUNTS.index(found[1].lower()) + 2), self.text)
        for piece in self._pieces:
            is_a_name = piece.kind == "name" and not re.fullmatch(r"\d[\d.,]*-?[a-zA-Z]+", piece.text)
            text = text.replace(piece.text, " ") if piece.kind == "date" or is_a_name else text
        return re.sub(r"(?<=\d)-(?=[a-z])", " ", text)

    @cached_property
    def _unnamed(self) -> str:
        """Also without its dated months."""
        return re.sub(rf"{_MONTHS},? \d{{4}}\b", " ", self._undated)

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
        return has_form(self.text, "ranking") or self.wants_an_extreme

    @property
    def may_want_rows(self) -> bool:
        if self.wants_a_share or (self.statistics and not self.is_against_a_statistic):
            return False
        is_of_each_row = self.compares_rows and (self.says_each or not has_form(self.text, "a count"))
        return is_of_each_row or self.asks_which or not self.wants_a_figure

    @property
    def is_plain(self) -> bool:
        """Whether it is of a kind that one query over one table can answer."""
        forms = ("statistic", "share", "filter", "lacks a value", "neighbours")
        is_known = (
            self.figures
            or self.wants_a_figure
            or self.ranks
            or self.compares
            or any(has_form(self.text, form) for form in forms)
        )
        obstacles = [
            self._is_beyond_a_query or self._wants_an_action,
            sum(piece.kind in ("path", "url") for piece in pieces_of(self.whole)) > 1,
            self._is_cumulative and not self.compares_rows,
            self.statistics and self.wants_several and self._names_another_figure,
            self._goes_on_from_a_row and not (self.compares_rows or self.figures or self.dates or self.dated_months),
            self.limits and self.says_each,
            len(self.figures) > 1 and (self.has_alternatives or self.wants_a_share),
            self.months and (self.months[1:] or self.dated_months),
            self.dated_months[1:] and not self.has_a_range,
        ]
        return bool(is_known) and not any(obstacles)

    @property
    def is_of_totals(self) -> bool:
        """As "takings per day on average" may be."""
        return has_form(self.text, "statistic of totals") or has_form(self.text, "statistic per period")

    wants_a_count = _has_form("count")
    may_want_a_count = _says(r"\b(how (many|often)|count|number|no\. of|tally|most|fewest|least|busiest|quietest)\b|#")
    counts_for_each = _says(r"\b(median|average|mean) (number|count) of\b")
    wants_distinct = _says(r"\b(distinct|different|unique|separate)\b")
    wants_several = _says(r"\band\b")
    wants_arithmetic = _says(
        r"\b(times|multipl|minus|plus|divided|revenue|worth|value|margin|profit|left|remain|combin)"
    )
    wants_an_extreme = _says(rf"\b(max\w*|min|minimum|(?<!\bat )(most|least)|best|worst|peak|{_SUPERLATIVE})\b")
    wants_an_order = _says(
        r"^(?!.*\b(top one|winner)\b)"
        r".*\b(sort\w*|order(ed)? by|in order|rank\w*|(a|de)scending|\w+est (first|to \w+est))\b"
    )
    wants_the_highest = _says(
        r"\b(top(?!.*\w{3}est\b)|max\w*|(?<!\bat )most(?! recent)|peak"
        r"|(high|larg|bigg|great|long|heavi|tall|dear|busi|steep|sharp|wid|deep|farth|furth)est)\b"
    )
    wants_the_lowest = _says(r"\b(bottom|min|minimum|(?<!\bat )least|(few|low|small|short|cheap|light|quiet)est)\b")
    wants_the_slowest = _says(r"\bslowest\b")
    wants_the_fastest = _says(r"\b(fast|quick)est\b")
    wants_the_latest = _says(r"\b(latest|(the|its|their|his|her|'s) last|last two|most recent|newest)\b")
    asks_which = _says(
        r"^(?!.*\b(how many|number of (?!.*\w{3}est)))"
        r"((.*[.:,?-] )?\W*(\w+ ){0,2}(which|who|whose|when|what (date|day))\b|\W*name\b)"
    )
    says_each = _says(r"\b(each|every|per)\b")
    must_group = _says(r"\b(for|in|at|of|from) (each|every)\b|^\W*(per|by)\b(?! how)|\b(split|down|grouped) by\b")
    may_group = _says(r"\b(each|every|per|by|across|breakdown|respective\w*|compar\w+|versus|vs|and|their)\b")
    _names_another_figure = _says(r"\b(total|sum|count|how many|min|minimum|max|maximum|highest|lowest)\b")
    has_a_range = _says(r"\b(between|from(?! it\b)|to|through|since|until|after|before|onwards?|than|over|under)\b")
    has_alternatives = _says(r"\bor\b(?! (more|less|over|under|above|below|\w+er)\b)")
    _wants_an_action = _says(
        r"(^|[.,;:]|\b(and|then|please|you))\s*(delete|remove|drop|update|set|insert|change|replace|rename|fill|fix"
        r"|clean|send(?! me)|e-?mail|post|upload|save|export|copy|move|merge|join|create|mark|tag"
        r"|split(?! (\w+ )?by)|add(?! (\w+ ){0,3}up)) "
    )
    _goes_on_from_a_row = _says(r"\bonwards?\b|\bstarting (with|from|at)\b")
    _adds_up = _says(r"\b(tot up|tally|altogether|in all|combined)\b")
    _is_cumulative = _says(r"\b(cumulative|running|lifetime|odometer)\b")
    _is_beyond_a_query = _says(rf"\b({'|'.join(_BEYOND_A_QUERY)})|% of (\w+ )?(spend|cost|revenue|total)")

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

    compares = _says(
        r"\b(than|above|below|over|under|exceed\w*|beat\w*|w[io]n|los[te]|dr[ae]w|same|equal\w*|differ\w*)\b"
    )
    excludes = _says(
        r"\b(not?|non|never|except|exclud\w+|other than|apart|aside|outside|without|but|out|ignor\w+)\b|n't\b"
    )
    leaves_some_out = _says(r"\b(except|exclud\w+|other than|apart from|leav\w+ (out|aside)|not counting)\b")
    is_against_all = _says(r"\b(overall|of all|whole|entire)\b")
    joins_columns = _says(r"\b(n?or|and|all|both)\b")
    speaks_of_two = _says(r"\b(n?either|both)\b")
    lacks_them_all = _says(r"\b(neither|both|no|without)\b")
    speaks_of_having = _says(r"\b(have|has|had|with|gave|given|filled|recorded|provided)\b")
    speaks_of_zero = _says(r"\b(zero|negative|positive)\b")
    may_mean_zero = _says(r"\b(no|none|nothing|free|out of stock|overdrawn|loss|profit|freez\w+|nil)\b")
    speaks_of_a_sex = _says(r"\b((fe)?males?|(wo)?m[ae]n|boys?|girls?)\b")
    _has_none = _says(r"\b(lack\w*|without|w/o|neither|(has|have|had|with|gave|got) no)\b")
    _speaks_of_gaps = _says(
        r"\b(missing|blanks?|empty)\b"
        r"|(\bnot|n't|\bnever|\bnobody|\bno one) (\w+ ){0,2}(filled|entered|recorded|given|provided|logged)\b"
    )
    skips_gaps = _says(
        r"\b(ignor|exclud|skip|omit|disregard|leav\w+ out|not count).{0,30}\b(miss|blank|empt|null|no\b)"
    )

    # Times, and the row before

    @cached_property
    def words_of_change(self) -> list[str]:
        """They speak of the row before, unless the table has them as a column or a value."""
        return re.findall(_OF_CHANGE, self.text.lower())

    @property
    def wants_change_in_percent(self) -> bool:
        return self.is_about_change and bool(re.search(r"(?i)%|\bper ?cent(?!\w* points?)|\bgrowth rate", self.text))

    @property
    def picks_by_direction(self) -> bool:
        """As "how often did it fall" does, and "how far did it fall" or "fell by over 5" does not."""
        return self._has_a_direction and not (self.wants_an_extreme or self.statistics or self._asks_how_far)

    compares_rows = _has_form("neighbours")
    is_about_change = _has_form("row before")
    wants_the_row_after = _has_form("just after")
    is_about_a_fall = _says(rf"^(?!.*\b({_RISE})).*(\b({_FALL})|\d\S* (\w+ ){{0,2}}({_LESS})\b)")
    ignores_the_sign = _says(
        r"\b(absolute|either (way|direction)|up or down|swing|(ignoring|regardless of) (the )?(dir|sign))"
    )
    is_about_time_apart = _says(
        r"\b(days|hours|minutes|seconds|gaps?|intervals?|wait\w*|how long|apart|time between|lull|(long|short)est)\b"
    )
    is_about_a_duration = _says(
        r"\b(days|hours|minutes|how long|duration|time|stay\w*|took|takes?|wait\w*|late|delay\w*)\b"
    )
    needs_a_calendar = _says(
        r"\b(weekday|weekend|(mon|tues|wednes|thurs|fri|satur|sun)day|today|yesterday|ago\b|overdue|to date"
        r"|(last|past|this|next) (\d+ )?(hour|day|week|month|quarter|year))"
    )
    is_about_years = _says(r"\b((19|20)\d\d\b|year|annual)")
    is_about_months = _says(r"\bmonth")
    is_about_days = _says(r"\b(day|daily|date)")
    _has_a_direction = _says(
        rf"\b(than|{_RISE}|{_FALL}|down\b|beat|improv|same|unchanged|exceed)|\b(often|times)\b.*\b(chang|differ|move)"
    )
    _asks_how_far = _says(
        r"\b(how (much|far|big|long)|by how|total)\b|\b(by|than|over|least) \W?\d|\d\S* (\w+ )?or more"
    )

    @property
    def periods(self) -> list[str]:
        """Those by which it groups, other than by "per day", "per month" or "per year"."""
        found = re.findall(r"\b(?:which|what|per|each|every|by|\w+est) (hour|week|quarter)\b", self.text.lower())
        series = r"\b((?:dai|(?:week|month|quarter|year|hour))ly)\b" + r"(?= average| mean| median)" * bool(
            self.statistics
        )
        return found + re.findall(series, self.text.lower())
