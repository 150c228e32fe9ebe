site_name: framepace
strict: true
use_directory_urls: false  # so that the pages also open from disk
hooks: [.ci/manual_links.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's fonts come from another host
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # A study table's parameters are its fields, which tests/test_reference.py checks.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start here: index.md
  - Tutorials:
      - Pace your game: tutorial-game.md
      - Run a study: tutorial-study.md
  - Your game:
      - Captures: captures.md
      - Find a setting: fit.md
      - Put it in the game: export.md
      - Check a build: check.md
      - Explain misses: explain.md
      - Validate on a devkit: validate.md
  - Studies:
      - The study file: study-file.md
      - Sweeps and results: results.md
      - Figures and the report: figures.md
      - Clusters: clusters.md
      - Reference studies: results/README.md
  - What is simulated:
      - The model: model.md
      - Policies: policies.md
      - Dynamic resolution: scaling.md
      - GPU programs: gpu.md
      - The virtual console: console.md
      - API behaviours: api-behaviours.md
  - Python reference:
      - framepace: python.md
      - framepace.plots: python-plots.md
      - framepace.console: python-console.md
  - The project:
      - Changelog: CHANGELOG.md
      - Speed: speed.md
      - Architecture: architecture.md

not_in_nav: results/**
