version: "2"

run:
  build-tags: [currentengine]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      # Stages share schemas and talk through the log; none imports another.
      rules:
        analyzer:
          files: ["**/analyzer/**"]
          deny:
            - &executor { pkg: statewalk/executor, desc: stages talk only through the log }
            - &scheduler { pkg: statewalk/scheduler, desc: stages talk only through the log }
            - &archiver { pkg: statewalk/archiver, desc: stages talk only through the log }
            - &mutator { pkg: statewalk/mutator, desc: only the executor expands jobs }
            - &bus { pkg: statewalk/internal/log/bus, desc: a stage takes and returns plain values }
            - &nats { pkg: github.com/nats-io, desc: a stage takes and returns plain values }
        executor:
          files: ["**/executor/**"]
          deny:
            - &analyzer { pkg: statewalk/analyzer, desc: stages talk only through the log }
            - *scheduler
            - *archiver
            - *bus
            - *nats
        scheduler:
          files: ["**/scheduler/**"]
          deny: [*analyzer, *archiver, *executor, *mutator, *bus, *nats]
        archiver:
          files: ["**/archiver/**"]
          deny: [*analyzer, *executor, *scheduler, *mutator, *bus, *nats]
        shared:
          files: ["**/mutator/**", "**/schemas/**"]
          deny: [*analyzer, *archiver, *executor, *scheduler, *bus, *nats]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
