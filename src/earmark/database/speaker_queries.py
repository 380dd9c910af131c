"""Queries over many speakers, which the database evaluates without decoding a blob."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from earmark.database.records import SpeakerAttributes, get_timestamp
from earmark.database.schema import TARGET_TABLES, recordings, speakers

_COUNT_RECORDINGS = sa.select(sa.func.count()).where(recordings.c.speaker_id == speakers.c.id)
_SELECT_TOTALS = sa.select(
    speakers.c.name,
    _COUNT_RECORDINGS.where(recordings.c.is_supervised).scalar_subquery(),
    _COUNT_RECORDINGS.where(~recordings.c.is_supervised).scalar_subquery(),
    *speakers.c["seconds", "group", "metadata", "expires"],
)
_SELECT_SPEAKER_TOTALS = _SELECT_TOTALS.where(speakers.c.name == sa.bindparam("name"))


@dataclass(frozen=True)
class SpeakerTotals:
    name: str
    supervised_count: int
    unsupervised_count: int
    seconds: float
    attributes: SpeakerAttributes

    @classmethod
    def from_row(cls, row: Any) -> SpeakerTotals:
        return cls(*row[:4], SpeakerAttributes.from_row(row))  # type: ignore[call-arg]


@dataclass(frozen=True)
class SpeakerQueries:
    connection: sa.Connection

    def list_totals(
        self,
        limit: int | None = None,
        after: str | None = None,
        search: str | None = None,
        group: str | None = None,
    ) -> list[SpeakerTotals]:
        """Return the speakers who pass every given filter, in code point order of their names."""
        is_sqlite = self.connection.dialect.name == "sqlite"
        sort_key = speakers.c.name if is_sqlite else speakers.c.name.collate("C")
        query = _SELECT_TOTALS
        if after is not None:
            query = query.where(sort_key > after)
        if search:  # SQLite folds the case of ASCII letters only
            spellings = {search, search.lower(), search.title(), search.upper()}
            matches = (speakers.c.name.icontains(text, autoescape=True) for text in spellings)
            query = query.where(sa.or_(*matches))
        if group:
            query = query.where(speakers.c.group == group)
        rows = self.connection.execute(query.order_by(sort_key).limit(limit))
        return [SpeakerTotals.from_row(row) for row in rows]

    def find_totals(self, name: str) -> SpeakerTotals | None:
        row = self.connection.execute(_SELECT_SPEAKER_TOTALS, {"name": name}).first()
        return SpeakerTotals.from_row(row) if row else None

    def count_by_group(self) -> dict[str, int]:
        query = sa.select(speakers.c.group, sa.func.count()).where(speakers.c.group.is_not(None))
        rows = self.connection.execute(query.group_by(speakers.c.group))
        return dict(sorted((group, count) for group, count in rows))

    def list_origins(self, group: str | None) -> set[tuple[str, str, int | None]]:
        """Return each recording's speaker name, origin and channel, optionally for one group."""
        query = (
            sa.select(speakers.c.name, *recordings.c["origin", "channel"])
            .join_from(speakers, recordings)
            .where(speakers.c.group == group if group else sa.true())
        )
        return set(map(tuple, self.connection.execute(query)))

    def list_expired(self) -> list[str]:
        return self._list_names(speakers.c.expires <= get_timestamp())

    def list_short_enrollments(self, min_seconds: float) -> list[str]:
        return self._list_names(speakers.c.seconds < min_seconds)

    def sample_multi_recording_speakers(self, limit: int) -> list[str]:
        """Return a sample of the speakers with more than one supervised recording."""
        speaker_ids = (
            sa.select(recordings.c.speaker_id)
            .where(recordings.c.is_supervised)
            .group_by(recordings.c.speaker_id)
            .having(sa.func.count() > 1)
        )
        query = sa.select(speakers.c.name).where(speakers.c.id.in_(speaker_ids))
        return list(self.connection.scalars(query.order_by(speakers.c.name_hash).limit(limit)))

    def list_low_scoring_speakers(self, max_llr: float, limit: int) -> list[str]:
        """Return speakers with a recording that enrolled below `max_llr`, the lowest first."""
        query = (
            sa.select(speakers.c.name)
            .join_from(speakers, recordings)
            .where(recordings.c.is_supervised, recordings.c.llr < max_llr)
            .group_by(speakers.c.name)
            .order_by(sa.func.min(recordings.c.llr))
            .limit(limit)
        )
        return list(self.connection.scalars(query))

    def list_unmigrated(self, min_recording_count: int) -> list[str]:
        """Return speakers with no supervised and under `min_recording_count` target recordings."""
        has_supervised = sa.func.max(sa.cast(TARGET_TABLES.recordings.c.is_supervised, sa.Integer))
        migrated_names = (
            sa.select(TARGET_TABLES.speakers.c.name)
            .join_from(TARGET_TABLES.speakers, TARGET_TABLES.recordings)
            .group_by(TARGET_TABLES.speakers.c.name)
            .having((has_supervised > 0) | (sa.func.count() >= min_recording_count))
        )
        return self._list_names(speakers.c.name.not_in(migrated_names))

    def _list_names(self, condition: sa.ColumnElement[bool]) -> list[str]:
        return sorted(self.connection.scalars(sa.select(speakers.c.name).where(condition)))
