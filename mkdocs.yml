site_name: fspl-tpot
use_directory_urls: false
theme:
  name: material
  font: false
nav:
  - Getting started: index.md
  - examples.md
  - How to:
      - selecting.md
      - formula.md
      - search.md
      - tpot.md
      - report.md
  - Reference:
      - command-line.md
      - inputs.md
      - files.md
      - api.md
  - Background:
      - method.md
      - results.md
  - Advanced:
      - pipelines.md
      - parts.md
      - meta-model.md
      - clusters.md
      - formats.md
  - contributing.md
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            # numpydoc lets a parameter go without a description, and two share a line.
            docstring_options: {warnings: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
