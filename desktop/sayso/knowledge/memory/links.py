"""The entities that a memory names, and when one memory contradicts another."""

import re

from sayso.knowledge.memory.table import Link, Memory

_NAME = re.compile(r"\b[^\W\d_a-zß-ÿ]\w+(?:[ -][^\W\d_a-zß-ÿ]\w+)*")
_NOT_NAMES = re.compile(
    r"(?:(?:The|A|An|My|Our|Their|His|Her|We|They|He|She|It|This|That|When|If|Do|Never|Always|Use|User)\b ?)+"
)
# A thing has one of these at a time. It can like, know or use many things, so those contradict nothing.
_ONE_AT_A_TIME = re.compile(
    r"(?:lives|living|based|located) in|works? (?:at|for)|reports to|belongs to|married to|manag(?:ed by|er)"
    r"|(?:led|owned|run) by|due(?: on)?|(?:opens|closes|starts|ends) (?:at|on)|costs|named|called"
    r"|(?:favou?rite|preferred|default|current) .+|e?mail|phone|address|birthday|time ?zone|deadline|status"
)
_FILLERS = re.compile(r"\b(?:now|currently|actually|the user'?s?|user'?s?|my|our|their|i|am|the)\b|[’']s\b")
_SINGLE_THINGS = (
    r"(?:favou?rite|preferred|default|current|main) .{2,40}?|name|e?mail|phone|number|address|birthday|age"
    r"|time ?zone|deadline|date|status|rate|price|budget|salary|rent|limit|title|version|port|currency"
    r"|language|editor|shell|browser|manager|boss|employer|accountant|doctor|dentist|landlord|bank|hours"
)
_REMARKS = r"not|also|very|too|often|always|never|usually|away|strict|important|good|bad|slow|busy"
_WHEN = r"\d[\w:./-]*|[ap]m|noon|midnight|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_DENIAL = re.compile(r"\b(?:do(?:es)?(?: not|n['’]t)|no longer|not|never)\b|n['’]t\b")
_EMPHASIS = re.compile(r"\b(?:always|any ?more|any longer|still|again|is|are)\b")
_FRAMES = (
    # "The project's deadline is Friday"; not "My daughter is Anna", since she is other things too.
    re.compile(
        rf"((?:my|our|their|the|\w+[’']s) (?:.{{1,80}}? )?(?:{_SINGLE_THINGS}))"
        rf" (?:is|are) (?!(?:{_REMARKS})\b)(.+)"
    ),
    re.compile(
        r"(.{1,60}? (?:lives? in|works? (?:at|for)|reports? to|is (?:based in|married to|managed by|due)"
        r"|(?:opens?|closes?|starts?|ends?) (?:at|on))) (.+)"
    ),
    re.compile(rf"(.{{1,60}}? (?:is|are) (?:at|on|every)) ((?:{_WHEN})(?: (?:{_WHEN}))?)"),
)


def entities_of(memory: Memory) -> set[str]:
    """Those that its links name, and the capitalised names in its text."""
    names = (
        _NOT_NAMES.sub("", name, count=1) if _NOT_NAMES.match(name) else name
        for name in _NAME.findall(memory.text)
    )
    linked = (name for subject, _, other in memory.links for name in (subject, other))
    return {name.strip().casefold() for name in (*names, *linked)} - {"", "user", "the user", "i", "me"}


def contradicts(text: str, links: tuple[Link, ...], old: Memory) -> bool:
    new_values, old_values = _values(text, links), _values(old.text, old.links)
    return any(new_values[slot] != old_values[slot] for slot in new_values.keys() & old_values.keys())


def _values(text: str, links: tuple[Link, ...]) -> dict[str, str]:
    """What it says about each thing that can have only one value."""
    values = {
        _bare(f"{subject} {relation}"): _bare(other)
        for subject, relation, other in links
        if _ONE_AT_A_TIME.fullmatch(re.sub(r"^(is|has) ", "", relation.casefold().replace("_", " ")))
    }
    sentence = re.sub(r"\b(?:now|currently) ", "", text.casefold().replace("moved to", "lives in")).strip(
        " ."
    )
    for frame in _FRAMES:
        if (match := frame.fullmatch(sentence)) and (slot := _bare(match[1])):
            values[slot] = _bare(match[2])
    # The same claim with and without a "not".
    claim, denials = _DENIAL.subn(" ", sentence)
    values[f"whether {_bare(_EMPHASIS.sub(' ', claim))}"] = "no" if denials else "yes"
    return values


def _bare(text: str) -> str:
    words = _FILLERS.sub(" ", text.casefold().replace("_", " ")).split()
    return " ".join(word.removesuffix("s") for word in words)
