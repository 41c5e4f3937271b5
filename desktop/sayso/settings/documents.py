"""Indexed documents."""

from sayso.settings.section import Section


class Source(Section, frozen=True):
    """A file, a folder, or a database query whose rows are searched."""

    name: str = ""  # of a query, whose rows are cited by it
    path: str = ""  # absolute, with links resolved
    database: str = ""
    sql: str = ""
    key: str = ""  # the column that tells the rows apart

    def __post_init__(self) -> None:
        query = (self.name, self.database, self.sql, self.key)
        if any(query) if self.path else not all(query):
            raise ValueError("a source has either a `path`, or `name`, `database`, `sql` and `key`")


class Documents(Section, frozen=True):
    add_passages: bool = True  # before the first step, when they are relevant enough
    sources: tuple[Source, ...] = ()
