"""Brings people's work from one copy of a survey to another."""

from edge.survey.folder import Survey

TABLES = ("verdicts", "boxes", "answers", "thresholds")


def merge_review(survey: Survey, attached: str) -> None:
    """Add the actions that only the attached database has. The survey's own outrank them."""
    with survey.writing() as db:
        known = survey.value("SELECT ifnull(max(id), 0) FROM main.actions")
        db.conn.execute(
            "INSERT OR IGNORE INTO main.actions (uuid, time_s, reviewer, brought) "
            f"SELECT uuid, time_s, reviewer, 1 FROM {attached}.actions ORDER BY id"
        )
        db.conn.execute(
            f"UPDATE main.actions AS ours SET undoes = (SELECT target.id FROM {attached}.actions AS undo "
            f"JOIN {attached}.actions AS undone ON undone.id = undo.undoes "
            "JOIN main.actions AS target ON target.uuid = undone.uuid WHERE undo.uuid = ours.uuid) "
            "WHERE id > ?",
            (known,),
        )
        for table in TABLES:
            names = [row[1] for row in survey.rows(f"PRAGMA main.table_info({table})")]
            copied = [name for name in names if name not in ("id", "action")]
            db.conn.execute(
                f"INSERT INTO main.{table} (action, {', '.join(copied)}) "
                f"SELECT ours.id, {', '.join(f'work.{name}' for name in copied)} "
                f"FROM {attached}.{table} AS work "
                f"JOIN {attached}.actions AS theirs ON theirs.id = work.action "
                "JOIN main.actions AS ours ON ours.uuid = theirs.uuid WHERE ours.id > ? ORDER BY work.id",
                (known,),
            )
