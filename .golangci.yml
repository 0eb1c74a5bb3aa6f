version: "2"
run:
  build-tags: [interop]
  timeout: 15m
linters:
  default: standard
  enable: [errorlint, lll, misspell, unconvert, wastedassign]
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]

issues:
  max-same-issues: 0
