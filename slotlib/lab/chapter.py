"""The parts that every chapter has."""

from collections.abc import Iterable

from .audit import audit_summary
from .prose import Table, Text, escape_markdown
from .results import Results, Sections


def other_runs(sections: Sections, known: Iterable[str]) -> list[Text | Results]:
    """A user's own sections, which the chapter's prose knows nothing of."""
    shown: list[Text | Results] = []
    for name in sorted(set(sections) - set(known)):
        shown += [Text(f"#### Other runs: {escape_markdown(name)}"), sections[name]]
    return shown


def audit_tables(sections: Sections) -> list[Table]:
    provenance = Table(sections.provenance(), "Seeds, hardware and versions")
    return [Table(audit_summary(sections)), provenance]
