# Progress bars say what is running, so the log keeps to warnings. Set INFO to follow each node.
version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "%(levelname)s %(name)s: %(message)s"
handlers:
  console:
    class: logging.StreamHandler
    formatter: plain
    stream: ext://sys.stderr
loggers:
  kedro:
    level: WARNING
  # Nodes name torch and pandas types without importing them, so Kedro cannot read their hints and
  # says so. It has nothing to check: the config loader has validated every parameter.
  kedro.validation.type_extractor:
    level: ERROR
  usn:
    level: WARNING
root:
  handlers: [console]
