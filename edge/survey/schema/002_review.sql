-- People's work. Rows are only ever added: the latest row for a thing counts, unless its action was undone.

-- One thing that a reviewer did. If it touches several surveys, each has a row with the same uuid.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    time_s REAL NOT NULL,
    reviewer TEXT NOT NULL,
    undoes INTEGER REFERENCES actions,
    brought INTEGER NOT NULL DEFAULT 0  -- 1 if it was done on another copy of the survey
) STRICT;
CREATE INDEX actions_by_undone ON actions (undoes) WHERE undoes NOT NULL;

-- The highest precedence counts, so work done on this copy outranks all that was brought to it.
CREATE VIEW standing_actions AS
SELECT *, id - (brought << 40) AS precedence FROM actions AS done
WHERE undoes IS NULL AND NOT EXISTS (SELECT 1 FROM actions WHERE undoes = done.id);

-- The whole state of this survey's part of a stand. Lists are JSON.
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    stand TEXT NOT NULL,  -- its UUID
    species TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('unreviewed', 'confirmed', 'rejected', 'unsure')),
    note TEXT NOT NULL,
    former_species TEXT NOT NULL,  -- what it was taken for before
    views TEXT NOT NULL,  -- [frame, 0]; or [frame, 1] for the second verge in a frame that shows both
    shown TEXT NOT NULL,  -- the frames that the reviewer saw
    lat REAL,  -- where it was moved to
    lon REAL,
    uncertainty_m REAL,
    merged_into TEXT  -- views is then empty
) STRICT;
CREATE INDEX verdicts_by_stand ON verdicts (stand);
CREATE INDEX verdicts_by_action ON verdicts (action);

-- Corners run from 0 to 1 across the upright frame.
CREATE TABLE boxes (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    frame INTEGER NOT NULL REFERENCES frames,
    box TEXT NOT NULL,
    species TEXT NOT NULL,
    x0 REAL NOT NULL,
    y0 REAL NOT NULL,
    x1 REAL NOT NULL,
    y1 REAL NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('plant', 'not_this')),
    removed INTEGER NOT NULL
) STRICT;
CREATE INDEX boxes_by_frame ON boxes (frame);

-- Whether a species is in one patch, or in a whole frame as the audit asks.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    frame INTEGER NOT NULL REFERENCES frames,
    patch INTEGER,  -- NULL for the whole frame
    species TEXT NOT NULL,
    present INTEGER  -- NULL when unsure
) STRICT;
CREATE INDEX answers_by_frame ON answers (frame);

-- Thresholds chosen in place of a model's own.
CREATE TABLE thresholds (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    model TEXT NOT NULL REFERENCES models,
    species TEXT NOT NULL,
    threshold REAL NOT NULL
) STRICT;
