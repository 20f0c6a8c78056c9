# The manual, which Zensical builds: `make site`.
site_name: usn
site_dir: build/site
use_directory_urls: false  # So that the pages also open from disk.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs]

extra_css: [site.css]

markdown_extensions:
  - md_in_html
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}

nav:
  - Start:
      - index.md
      - installing.md
      - tutorial-repair.md
      - tutorial-labelling.md
      - tutorial-study.md
  - Your recordings:
      - importing.md
      - auditing.md
      - labelling.md
      - robots.md
      - sensors.md
      - reviewing.md
      - applying.md
      - python.md
      - own-format.md
      - own-detector.md
  - Your studies:
      - studies.md
      - projects.md
      - extending.md
      - storage.md
      - atari.md
      - d3rlpy.md
  - Methods:
      - method.md
      - noise.md
      - online.md
      - continuous.md
  - Results:
      - reproduction.md
      - bc-results.md
      - baselines.md
      - offline-results.md
      - online-results.md
      - atari-results.md
      - audit-results.md
      - labelling-results.md
      - robot-results.md
      - repair.md
      - correlation.md
      - compounding.md
      - speed.md
  - Reference:
      - settings.md
      - formats.md
      - api.md
      - glossary.md
      - architecture.md
