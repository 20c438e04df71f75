version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - godox
    - misspell
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Text for people: a failed write has nowhere better to be reported.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: file-length-limit
          arguments:
            - max: 600
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close suits only what was read; writers check theirs.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.Close\(\)'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
