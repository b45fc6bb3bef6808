"""The marking page's tables. They are in the gradebook's database, to share its transactions."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

METADATA = MetaData()

# Append-only. The gradebook holds the score; this records who gave it, when and how.
MARKS = Table(
    "descent_mark",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("lesson", Text, nullable=False),
    Column("cell", Text, nullable=False),  # empty for a decision on the whole submission
    Column("student", Text, nullable=False),
    Column("marker", Text, nullable=False),
    Column("time", DateTime, nullable=False),
    Column("action", Text, nullable=False),  # "mark", "accept", "rescore" or "release"
    Column("score", Float),
    Column("rubric_rows", JSON, nullable=False),
    Column("adjustment", Float, nullable=False),  # the score minus the sum of the rows
    Column("comment", Text, nullable=False),
    Index("descent_mark_by_answer", "lesson", "cell", "student"),
)

# The rows that markers added, and their edits of the declared rows.
RUBRIC_ROWS = Table(
    "descent_rubric_row",
    METADATA,
    Column("lesson", Text, primary_key=True),
    Column("cell", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("points", Float),  # NULL keeps the declared value
    Column("text", Text),  # likewise
    Column("is_deleted", Boolean, nullable=False),
)

LEASES = Table(
    "descent_lease",
    METADATA,
    Column("client", Text, primary_key=True),
    Column("task", Text, nullable=False, unique=True),
    Column("marker", Text, nullable=False),
    Column("expires", DateTime, nullable=False),
)
