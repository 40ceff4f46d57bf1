-- Columns named time_s are seconds since 1970 in UTC. Columns named clock_s are on the run's
-- monotonic clock: time_s = clock_s + runs.clock_offset_s.

CREATE TABLE survey (
    uuid TEXT NOT NULL,
    name TEXT NOT NULL,
    created_s REAL NOT NULL,
    model TEXT REFERENCES models (checksum)  -- whose scores are shown
) STRICT;

-- One start of the daemon, or one track of an import. Nothing is interpolated across runs.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('capture', 'import')),
    name TEXT NOT NULL,
    route TEXT NOT NULL CHECK (route IN ('road', 'rail')),
    simulated INTEGER NOT NULL,
    clock_offset_s REAL,
    ended INTEGER NOT NULL DEFAULT 0,  -- a capture run that is not ended is under way, or was cut off
    origin TEXT  -- an import's track, so that importing it again finds the run
) STRICT;

-- A camera as it was mounted for a run.
CREATE TABLE mounts (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    camera TEXT NOT NULL,
    bearing_deg REAL,  -- clockwise from the vehicle's front: 90 right, 270 left, NULL unknown
    lag_s REAL NOT NULL,
    verge_m REAL NOT NULL,
    fov_deg REAL NOT NULL
) STRICT;

CREATE TABLE fixes (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    clock_s REAL,
    time_s REAL NOT NULL,
    lat REAL NOT NULL,
    lon REAL NOT NULL,
    speed_mps REAL,
    heading_deg REAL,
    hdop REAL,
    quality INTEGER,
    rejected INTEGER NOT NULL DEFAULT 0  -- kept, but no part of the track
) STRICT;
CREATE INDEX fixes_by_time ON fixes (run, time_s);

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    mount INTEGER NOT NULL REFERENCES mounts,
    path TEXT NOT NULL UNIQUE,  -- of the file to score and show
    source TEXT NOT NULL,  -- its name on the camera
    clock_s REAL,
    time_s REAL,
    placed INTEGER NOT NULL DEFAULT 0,  -- 1 once its position, or the lack of one, is settled
    lat REAL,
    lon REAL,
    speed_mps REAL,
    heading_deg REAL,
    position_quality TEXT,
    uncertainty_m REAL,
    condition TEXT,  -- NULL until looked at; then good, blurred, black, blown, repeated or unreadable
    problem TEXT,
    width INTEGER,  -- upright
    height INTEGER,
    sharpness REAL,
    fingerprint TEXT
) STRICT;
CREATE INDEX frames_by_mount ON frames (mount, id);
CREATE INDEX frames_to_place ON frames (id) WHERE NOT placed;

-- Every stored file of a frame: its JPEG, its RAW or both.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frames,
    size INTEGER NOT NULL,
    checksum TEXT NOT NULL
) STRICT;
CREATE INDEX files_by_frame ON files (frame);

-- Outages, pauses and alarms.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    mount INTEGER REFERENCES mounts,  -- NULL when it concerns the whole rig
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    start_clock_s REAL NOT NULL,
    end_clock_s REAL  -- NULL while it lasts, or if the run died in it
) STRICT;

-- The crew's "saw one" button. The place is the track's at that instant.
CREATE TABLE tags (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    clock_s REAL NOT NULL,
    side TEXT CHECK (side IN ('left', 'right')),
    note TEXT NOT NULL
) STRICT;

CREATE TABLE models (
    checksum TEXT PRIMARY KEY,
    card TEXT NOT NULL,
    path TEXT NOT NULL  -- of the survey's own copy
) STRICT;

-- Blobs are little-endian, patch by patch in grid order.
CREATE TABLE scores (
    model TEXT NOT NULL REFERENCES models,
    frame INTEGER NOT NULL REFERENCES frames,
    patches BLOB NOT NULL,  -- float32, 16 x species
    PRIMARY KEY (model, frame)
) STRICT, WITHOUT ROWID;

-- Apart from the scores, which stay quick to read whole.
CREATE TABLE features (
    model TEXT NOT NULL REFERENCES models,
    frame INTEGER NOT NULL REFERENCES frames,
    embedding BLOB,  -- float16, 16 x dimensions
    vegetation BLOB,  -- float16, 16 x classes
    UNIQUE (model, frame)
) STRICT;
