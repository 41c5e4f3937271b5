"""Opening what a citation cites, at the place that is closest to its claim."""

import asyncio
import re

from sayso.journal.blobs import Blobs
from sayso.journal.values import Reference
from sayso.knowledge.citations import Citation, is_stored
from sayso.knowledge.documents import Documents
from sayso.knowledge.documents.values import View
from sayso.knowledge.documents.viewer import excerpt
from sayso.knowledge.search.words import terms

# A line that starts in lower case goes on with the sentence, as in a PDF.
_SENTENCE = re.compile(
    r"\S(?:[^\n]|\n(?=[a-z])){0,600}?(?:[.!?](?=\s)|[。！？]|$(?!\n[a-z]))|\S[^\n]{0,600}", re.MULTILINE
)
_NOTICES = {
    "read": "This is the {} as the model read it.",
    "attached": "This is the {} as it was attached.",
    "found": "These are the lines of the {} that the model's search found.",
}
_UNMATCHED = (
    "No passage, file or page by this name was found, read or attached in this conversation, "
    "so the model may have made it up. Check the claim before you rely on it."
)


async def open_citation(citation: Citation, documents: Documents, blobs: Blobs) -> View:
    """The source with the cited passage, and how it has changed. `blobs` are the conversation's."""
    if not citation.matched:
        return View(citation.label, "", _UNMATCHED, notice="This matches nothing that the model was given.")
    latest_first = citation.references[::-1]
    closest = await asyncio.to_thread(_closest, citation.claim, [x.text for x in latest_first])
    reference = latest_first[closest or 0]
    if is_stored(reference):
        return await asyncio.to_thread(_view_stored, reference, citation.claim, blobs)
    return await documents.view(reference)


def _view_stored(reference: Reference, claim: str, blobs: Blobs) -> View:
    blob = reference.place.get("blob")
    text = blobs.path(blob).read_bytes().decode() if blob else reference.text
    sentences = [match.span() for match in _SENTENCE.finditer(text)]
    closest = _closest(claim, [text[start:end] for start, end in sentences])
    notice = _NOTICES[reference.place["stored"]].format("page" if reference.kind == "page" else "file")
    if closest is None:
        notice += " No sentence in it shares a word with the claim."
        return View(reference.label, reference.location, excerpt(text, 0, 0)[0], notice=notice)
    return View(reference.label, reference.location, *excerpt(text, *sentences[closest]), notice=notice)


def _closest(claim: str, texts: list[str]) -> int | None:
    """The text that shares the rarest words with the claim."""
    wanted = set(terms(claim))
    shared = [wanted.intersection(terms(text)) for text in texts]
    weights = {term: sum(term in each for each in shared) ** -0.5 for term in set().union(*shared)}
    scores = [sum(weights[term] for term in sorted(each)) for each in shared]
    return scores.index(max(scores)) if weights else None
