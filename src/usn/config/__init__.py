"""Every setting, as pydantic models that refuse unknown keys. Nothing heavy is imported here."""
