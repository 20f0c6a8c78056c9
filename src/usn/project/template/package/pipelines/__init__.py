"""`kedro pipeline create NAME` adds a pipeline here."""
