"""The parts that every chapter has."""

from collections.abc import Iterable

from ..lab.results.audit import audit_summary
from ..lab.results.display import Table, escape_markdown
from ..lab.results.sections import Sections
from ..lab.results.stored import Results
from .prose import Text


def other_runs(sections: Sections, known: Iterable[str]) -> list[Text | Results]:
    """A user's own sections, which the chapter's prose knows nothing of."""
    shown: list[Text | Results] = []
    for name in sorted(set(sections) - set(known)):
        shown += [Text(f"### Other runs: {escape_markdown(name)}"), sections[name]]
    return shown


def audit_tables(sections: Sections) -> list[Table]:
    provenance = Table(sections.provenance(), "Seeds, hardware and versions")
    return [Table(audit_summary(sections), title="Files checked against their hashes"), provenance]
