title: Tidewatch
theme: "@docsy/theme"
themesDir: node_modules
enableRobotsTXT: true
cascade:
  type: docs
markup:
  goldmark:
    renderer:
      unsafe: true
    renderHooks:
      link:
        useEmbedded: always
params:
  offlineSearch: true
