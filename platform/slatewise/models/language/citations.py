"""References to statutes and policies, however they are abbreviated, in one form."""

import re
from dataclasses import dataclass

from slatewise.models.language.copies import Copy, Span

_PARTS = {
    "Article": r"articles?|arts?\.?",
    "Section": r"sections?|secs?\.|s\.|§§?",
    "Rule": r"rule",
    "Clause": r"clause",
}
_PROVISION = re.compile(
    rf"(?<![\w.'])(?<!\d )(?:{'|'.join(f'(?P<{name}>{forms})' for name, forms in _PARTS.items())}) ?"
    r"(?P<number>\d{1,5}(?:\.\d{1,4})?[a-z]?)\b(?P<below>(?: ?\( ?\w{1,4} ?\)){0,4})",
    re.IGNORECASE,
)
_INSTRUMENT = re.compile(
    r"\b(?!The |A |An |This |Under |In |See )(?:[A-Z][\w-]{1,30} ){1,6}"
    r"(?:Act|Code|Treaty|Convention|Directive|Regulation|Agreement|Amendment|Protocol|Policy)\b"
    r"(?:,? (?:of )?(?P<year>\d{4}))?"
)
_NOISE = re.compile(r"(?<=[a-z.,]) ?\[\d{1,3}\](?=[ .,]|$)|https?://\S{1,500}|\((?i:ibid|op\. cit)\.?\)")


@dataclass(frozen=True, slots=True)
class Citation:
    """`series` is `Article`, `Section` and so on, or else the last word of a law's or policy's name."""

    series: str
    name: str
    span: Span

    def is_within(self, other: "Citation") -> bool:
        """`Article 5(2)` is within `Article 5`, and an Act with its year or country is within the Act."""
        return re.search(rf"(?:^| ){re.escape(other.name)}(?:$|[( ])", self.name) is not None


def tidy_citations(copy: Copy) -> Copy:
    """Without footnote marks and links. `art.5 (2)` becomes `Article 5(2)`."""

    def standard(match: re.Match[str]) -> str:
        return f"{next(name for name in _PARTS if match[name])} {match['number']}{match['below'].replace(' ', '')}"

    return copy.sub(_NOISE, "").sub(_PROVISION, standard)


def citations(text: str) -> list[Citation]:
    """Of a text that has been through `tidy_citations`."""
    found = [Citation(match[0].split()[0], match[0], match.span()) for match in _PROVISION.finditer(text)]
    for match in _INSTRUMENT.finditer(text):
        name = re.sub(r",? (?:of )?\d{4}$", "", match[0])
        found.append(Citation(name.split()[-1], f"{name} {match['year'] or ''}".strip(), match.span()))
    return found
