"""What a stored site must still answer. Nothing here depends on the day on which it is asked."""

PASSWORD = "a stored password"
FIELDS = {
    "tokens": "name role",
    "nodes": "name line pile",
    "boards": "id image line lot captured_at grade.name grade.rules board.width_mm findings.kind findings.box",
    "lots": "id name state thickness_mm boards volume_m3 value",
    "piles": "id name species felled_on log_length_m log_count volume.cylinder_m3",
    "piles/2/logs": "id diameter_mm",
    "piles/2/movements": "kind change first_seen_at",
    "lines": "name lanes",
    "sorters": "name",
    "pool/crops": "id label",
    "quality-models": "id",
    "quality-results": "id",
    "quality-results/1/pieces": "value",
    "changes": "by action",
}


def contents(site):
    return {
        path: [{field: _part(item, *field.split(".")) for field in fields.split()} for item in site.get(path)["items"]]
        for path, fields in FIELDS.items()
    }


def _part(value, key=None, *deeper):
    if key is None or value is None:
        return value
    return [_part(each, key, *deeper) for each in value] if isinstance(value, list) else _part(value[key], *deeper)
