site_name: Tidewatch
site_url: !ENV SITE_URL
repo_url: https://code.example.org/tidewatch
theme:
  name: material
  custom_dir: overrides
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.tabs
    - navigation.top
    - search.suggest
markdown_extensions:
  - footnotes
  - pymdownx.superfences
  - toc:
      permalink: true
      # The default drops letters that are not ASCII.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
plugins:
  - search
  - redirects:
      redirect_maps:
        guide/settings.md: guide/configuration.md
