# `make docs` builds the manual into site/. The site opens from disk, and loads nothing from the network.
site_name: polyprobe
site_description: A notebook laboratory for asking what multilingual models learn
use_directory_urls: false # Links name files, so they also work without a web server.

theme:
  name: material
  font: false # The theme's own fonts would come from Google.
  features: [navigation.sections, navigation.tabs, navigation.footer, content.code.copy]
extra_css: [site.css]

hooks: [docs/repository_links.py]
exclude_docs: |
  /repository_links.py
  __pycache__/
not_in_nav: /repository/

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [lib]
          options:
            docstring_style: google
            docstring_section_style: list
            # A "Returns:" section is one description, which may run over several lines.
            docstring_options: {returns_multiple_items: false}
            # A plain name does not make a member public, so each page lists the members that it shows.
            members: false
            heading_level: 3
            inherited_members: true
            show_if_no_docstring: true
            show_root_heading: true
            show_bases: false
            show_source: false
            show_attribute_values: false
            separate_signature: true
            line_length: 90

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Set up and run:
          - how-to/install.md
          - how-to/run-a-study.md
          - how-to/cluster.md
          - how-to/move-results.md
          - how-to/publish.md
          - how-to/into-a-paper.md
      - Your model:
          - how-to/probe-a-model.md
          - how-to/across-languages.md
          - how-to/what-a-model-uses.md
          - how-to/fine-tune.md
          - how-to/transfer.md
          - how-to/train-a-translator.md
          - how-to/arrays.md
          - how-to/opennmt.md
          - how-to/senteval.md
          - how-to/own-experiment.md
      - Your data:
          - own-data.md
          - how-to/probing-task.md
          - how-to/translate-nli.md
          - how-to/collect-ratings.md
  - Reference:
      - Using polyprobe:
          - settings.md
          - data.md
          - reliability.md
          - own-model.md
          - explorers.md
          - store.md
          - Changelog: repository/CHANGELOG.md
      - Python:
          - api.md
          - reference/data.md
          - reference/text.md
          - reference/stats.md
          - reference/config.md
          - reference/nmt.md
          - reference/encoders.md
          - reference/probes.md
          - reference/behaviour.md
          - reference/senteval.md
          - reference/nli.md
          - reference/studies.md
          - reference/experiments.md
          - reference/views.md
  - Methods:
      - papers.md
      - marecek.md
      - budur.md
      - word-probes.md
      - behaviour.md
      - findings.md
  - Measurements:
      - validation.md
      - performance.md
      - The captions study: repository/reports/captions/README.md
      - Its plan: repository/reports/captions/plan.md
      - The Turkish study: repository/reports/turkish/README.md
      - The plan of the Turkish study: repository/reports/turkish/plan.md
      - Across languages: repository/reports/languages/README.md
      - The study of use: repository/reports/use/README.md
      - The plan of the study of use: repository/reports/use/plan.md
  - Development:
      - Contributing: repository/CONTRIBUTING.md
      - architecture.md
