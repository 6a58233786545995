"""What a mark's label means, and which labels a name in the config stands for."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from unicodedata import normalize

from eegloc.base.errors import InputError, choices

BAD = re.compile(r"(?i:bad)(?![a-z])|BAD|(?i:bad(seg|blink|chan|epoch|trial|data|interval|span|mus|mov|art))")
BREAK = re.compile(
    r"(?i)((edge|bad)[ _])?boundary|edge([ _].*)?|-99(\.0)?|(new segment|dc correction).*"
    r"|(data|packets?|samples?)[ _]?(loss|lost|dropped)|(lost|dropped)[ _]?(data|packets?|samples?)"
)
HOUSEKEEPING = re.compile(
    r"(?i).*(impedan|calib|montage|battery|buffer|overflow|disconnect|cms.?(in|out)|sync.?(status|on|off)).*"
    r"|(rec\w*|acq\w*|video|experiment|session|block|run)[ _]?(start|stop|end|on|off|pause|resume)\w*"
    r"|(start|stop|end|pause|resume)([ _]?(of )?(rec\w*|acq\w*|video|experiment|session|block|run))?"
    r"|imp|cal|sync|sess|cell|bgin|trsp|epoc|keypad.*|time 0|comment|note|empty|n/a|0|xlspike|xlevent"
    r"|eyes?[ _]?(open|close)\w*|(pt|patient)\b.*|mov(e|ed|ing|ement)|talk\w*|cough\w*|swallow\w*|art[ei]fact.*"
    r"|(eye[ _]?)?blinks?|muscle|emg|ecg|ekg|qrs|heart[ _]?beat|r[ _-]?peak|(electrode[ _]?)pop|lead[ _-]?off"
    r"|reject(ed)?|reset|sync[ _]?pulse|time[ _]?stamp|sleep[ _]?stage.*|n?rem[1-4]?|wake"
)
CODE = re.compile(r"[A-Za-z]{0,4}[ _]*-?\d{1,6}(\.0)?")
CLINICAL = re.compile(r"(?i)(poly)?spikes?([ _-]?(and[ _-])?waves?)?|sharp([ _-]?waves?)?|ied")
BINS = re.compile(r"B(\d+(?:,\d+)*)\((.*)\)")  # ERPLAB: the bins, and the event's own code
FEWEST_UNASKED = 5

Named = tuple[str, tuple[str, ...]]  # a label and its aliases


def _text(label: str) -> str:
    """Without BrainVision's type of marker."""
    return re.sub(r"(?i)^(comment|stimulus|response|userdefined)/", "", label).strip()


def is_break(label: str) -> bool:
    return bool(BREAK.fullmatch(_text(label)) or BREAK.fullmatch(label.rpartition("/")[2]))


def bad_labels(labels: Collection[str], wanted: Collection[str]) -> set[str]:
    """Those that mark bad data. `bad_news` doesn't beside `good_news`, or where `events` names it."""
    firsts = {plain(_text(label)).partition("/")[0] for label in labels}
    named = set(map(plain, wanted))

    def is_condition(text: str) -> bool:
        first = plain(text).partition("/")[0]
        paired = len(first) > 3 and not text.startswith("BAD") and f"good{first[3:]}" in firsts
        return paired or bool({plain(text), first} & named)

    return {label for label in labels if BAD.match(_text(label)) and not is_condition(_text(label))}


def plain(label: str) -> str:
    return re.sub(r"^(\d+)\.0*$", r"\1", re.sub(r"\s", "", normalize("NFKC", label)).lower())


def _bins(label: str) -> list[str]:
    match = BINS.fullmatch(label)
    return [f"B{number}" for number in match[1].split(",")] if match else []


def _unbinned(label: str) -> str:
    match = BINS.fullmatch(label)
    return match[2] if match else label


def spellings(label: str) -> set[str]:
    """`Stimulus/S  3` is also S3 and 3, `auditory/left` also auditory, and `B1,3(3)` also B1, B3 and 3."""
    tags = _unbinned(label).split("/")
    runs = ["/".join(tags[first:last]) for last in range(len(tags) + 1) for first in range(last)]
    parts = {plain(part) for part in [label, *runs, *_bins(label)]}
    return parts | {match[1] for part in parts if (match := re.fullmatch(r"s(\d+)", part))}


def matching(condition: str, wanted: list[str], events: Iterable[Named]) -> set[Named]:
    """The exact label if there is one, else its other spellings, else an alias."""
    known, found = set(events), set[Named]()
    for name in wanted:
        exact = {event for event in known if name in (event[0], _unbinned(event[0]))}
        hits = exact or {event for event in known if plain(name) in spellings(event[0])}
        hits = hits or {event for event in known if any(plain(name) in spellings(alias) for alias in event[1])}
        if not hits:
            labels = sorted({label for label, _ in known})
            raise InputError(f"events > {condition}: there is no event '{name}'. {choices(name, labels)}")
        found |= hits
    return found


def _is_note(text: str, count: int, person: Collection[str]) -> bool:
    """Free text, which may hold a name. A word, or two in lower case, is a label only if it recurs."""
    if CODE.fullmatch(text) or CLINICAL.fullmatch(text):
        return False
    words = re.findall(r"[^\W\d_]{2,}", text.lower())
    return count < 2 or not re.fullmatch(r"[\w/+.-]+( +\d+)?|[a-z]+ [a-z]+", text) or bool(set(words) & set(person))


def conditions_of(label: str) -> list[str]:
    """ERPLAB's bins are conditions; any other label is its own."""
    return _bins(label) or [label]


def default_conditions(labels: Iterable[str], asked: bool, tabled: bool, person: Collection[str]) -> list[str]:
    """Without `events`. `asked` is whether the config speaks of events at all; a table's labels are no free text."""
    counts = Counter(name for label in labels for name in conditions_of(label))
    least = 1 if asked else FEWEST_UNASKED
    texts = {
        label: _text(label) for label, n in counts.items() if n >= least and not HOUSEKEEPING.fullmatch(_text(label))
    }
    found = [label for label, text in texts.items() if tabled or not _is_note(text, counts[label], person)]
    # With nothing else to go by, the one mark of a single event will do, unless it may be a name.
    return sorted(
        found or (label for label, text in texts.items() if re.fullmatch("[a-z]+", text) and text not in person)
    )
