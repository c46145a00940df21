"""The enrolled people: one private SQLite file of names and embeddings, and no pictures."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vedette_core.arrays import Floats
from vedette_core.errors import VedetteError
from vedette_core.limits import MAX_NAME_LENGTH
from vedette_core.names import fold, printable, suggest

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"Vdte", "big")
_SCHEMA = (
    "CREATE TABLE faces (name TEXT NOT NULL, backbone TEXT NOT NULL, embedding BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_VECTOR = np.dtype("<f4")
_RESTORE = "restore it from a backup, or move it away and enrol again"


def default_path() -> Path:
    """The gallery in the user's XDG data folder."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data) / "vedette" / "gallery.db"


def clean_name(name: str) -> str:
    """The name as it is stored: trimmed, in NFC. Raises if empty, too long or unprintable."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise VedetteError(f"a person's name needs 1 to {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") for char in name):
        raise VedetteError(f"the name '{printable(name)}' holds a control character; remove it")
    return name


@dataclass(frozen=True)
class Entries:
    """The gallery in memory. `embeddings` (n, d) has a unit row for each of `names`."""

    names: Sequence[str]
    embeddings: Floats

    def __len__(self) -> int:
        return len(self.names)

    def nearest(self, probe: Floats) -> tuple[int, float]:
        """The best row and its similarity. The gallery must not be empty."""
        scores = self.embeddings @ probe
        row = int(scores.argmax())
        return row, float(scores[row])


NOBODY = Entries((), np.empty((0, 0), np.float32))


class Gallery:
    """A file that does not exist is an empty gallery. Only `add` makes one."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or default_path()

    @classmethod
    def existing(cls, path: Path | None) -> "Gallery":
        """For reading. A path that was given must exist, or a slip would make all strangers."""
        gallery = cls(path)
        if gallery.absence:
            raise VedetteError(gallery.absence)
        return gallery

    @property
    def absence(self) -> str:
        """Says so if there is no file at a path other than the default."""
        if self.path == default_path() or self.path.exists():
            return ""
        return f"there is no gallery {self.path}; check the path, or enrol someone into it"

    def revision(self) -> tuple[int, ...]:
        """Changes whenever the file does, and costs almost nothing."""
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_ctime_ns

    def people(self) -> dict[str, int]:
        """How many embeddings each person has."""
        with self._transaction() as database:
            return self._people(database)

    def entries(self, backbone: str) -> Entries:
        """Every row. Raises if one is damaged, or is not from the backbone with this id."""
        with self._transaction() as database:
            self._check_backbone(database, backbone)
            names, packed, sizes = [], bytearray(), set()
            for name, embedding in database.execute(
                "SELECT CAST(name AS TEXT), CAST(embedding AS BLOB) FROM faces"
            ):
                names.append(name)
                packed += embedding or b""
                sizes.add(len(embedding or b""))
        if not names:
            return NOBODY
        if len(sizes) == 1 and sizes.pop() % _VECTOR.itemsize == 0 and all(names):
            embeddings = np.frombuffer(packed, _VECTOR).reshape(len(names), -1)
            if (np.abs(np.einsum("ij,ij->i", embeddings, embeddings) - 1) < 1e-3).all():
                return Entries(names, embeddings)
        raise VedetteError(f"the gallery {self.path} holds a damaged embedding; {_RESTORE}")

    def add(self, name: str, embeddings: Sequence[Floats], backbone: str) -> None:
        """All of the unit embeddings or none. One that the person already has is not repeated."""
        name = clean_name(name)
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self._transaction(write=True) as database:
            self._check_backbone(database, backbone)
            self._check_spelling(database, name)
            query = "SELECT embedding FROM faces WHERE name = ?"
            held = {row[0] for row in database.execute(query, [name])}
            new = dict.fromkeys(embedding.astype(_VECTOR).tobytes() for embedding in embeddings)
            database.executemany(
                "INSERT INTO faces VALUES (?, ?, ?)",
                [(name, backbone, embedding) for embedding in new if embedding not in held],
            )
            self.path.chmod(0o600)

    def rename(self, old: str, new: str) -> None:
        """Raises if `old` is not enrolled, or if `new` would merge two people."""
        old, new = clean_name(old), clean_name(new)
        with self._transaction(write=True) as database:
            self._check_enrolled(database, old)
            if new != old and new in self._people(database):
                raise VedetteError(f"{new!r} is already in {self.path}; choose another name")
            database.execute("UPDATE faces SET name = ? WHERE name = ?", [new, old])
            self._check_spelling(database, new)

    def remove(self, name: str) -> None:
        """The person's bytes are overwritten, not just marked free."""
        name = clean_name(name)
        with self._transaction(write=True) as database:
            self._check_enrolled(database, name)
            # A rebalanced page can keep stale copies of rows, so all of them are rewritten.
            kept = database.execute("SELECT * FROM faces WHERE name != ?", [name]).fetchall()
            database.execute("DELETE FROM faces")
            database.executemany("INSERT INTO faces VALUES (?, ?, ?)", kept)

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """SQLite's rollback journal makes a write whole, or absent, after a kill or a full disk."""
        exists = self.path.exists() and (write or self.path.stat().st_size > 0)
        place = f"{self.path.resolve().as_uri()}?mode=rw" if exists else ":memory:"
        try:
            # SQLite takes a file of one byte for an empty database, and would write over it.
            if exists and self.path.stat().st_size == 1:
                raise sqlite3.DatabaseError("file is not a database")
            with closing(sqlite3.connect(place, 10, isolation_level=None, uri=True)) as database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._check_format(database, write)
                yield database
                database.execute("COMMIT" if write else "ROLLBACK")
        except sqlite3.OperationalError as error:
            raise VedetteError(
                f"the gallery {self.path} cannot be used ({error}), and is unchanged; check the "
                "path, its permissions and the free space"
            ) from None
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise VedetteError(
                f"{self.path} is damaged or is not a gallery ({error}); {_RESTORE}"
            ) from None

    def _check_format(self, database: sqlite3.Connection, write: bool) -> None:
        owner, version, changes = (
            database.execute(f"PRAGMA {key}").fetchone()[0]
            for key in ("application_id", "user_version", "schema_version")
        )
        if owner == version == changes == 0:
            # A reader sees an empty table without writing to the file.
            for statement in _SCHEMA if write else [_SCHEMA[0].replace("TABLE", "TEMP TABLE")]:
                database.execute(statement)
        elif owner != _APPLICATION_ID:
            raise VedetteError(f"{self.path} is another program's database, not a gallery")
        elif version > FORMAT:
            raise VedetteError(
                f"the gallery {self.path} has format {version}, and this Vedette reads up to "
                f"{FORMAT}; upgrade Vedette"
            )

    @staticmethod
    def _people(database: sqlite3.Connection) -> dict[str, int]:
        return dict(database.execute("SELECT name, count(*) FROM faces GROUP BY 1 ORDER BY 1"))

    def _check_backbone(self, database: sqlite3.Connection, backbone: str) -> None:
        query = "SELECT backbone FROM faces WHERE backbone != ? LIMIT 1"
        if other := database.execute(query, [backbone]).fetchone():
            raise VedetteError(
                f"the gallery {self.path} was made with another backbone ({other[0]!r}, not "
                f"{backbone!r}); use the face model it was made with, or enrol into a new gallery"
            )

    def _check_enrolled(self, database: sqlite3.Connection, name: str) -> None:
        if name not in (people := self._people(database)):
            raise VedetteError(f"{name!r} is not in {self.path}; {suggest(name, people)}")

    def _check_spelling(self, database: sqlite3.Connection, name: str) -> None:
        """Two spellings of one person would leave one of them behind at removal."""
        folded = fold(name)
        for other in self._people(database):
            if other != name and fold(other) == folded:
                raise VedetteError(
                    f"{other!r} is already in {self.path}; use that spelling for the same "
                    "person, or a name that differs more for another"
                )
