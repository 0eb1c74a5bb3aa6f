version: "2"
run:
  build-tags: [interop]
  timeout: 15m
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
