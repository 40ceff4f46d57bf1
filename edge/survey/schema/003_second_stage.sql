-- For a model with a second stage, `scores` holds that stage's result, and this its input.
CREATE TABLE first_scores (
    model TEXT NOT NULL REFERENCES models,
    frame INTEGER NOT NULL REFERENCES frames,
    patches BLOB NOT NULL,  -- float32, 16 x species
    PRIMARY KEY (model, frame)
) STRICT, WITHOUT ROWID;
