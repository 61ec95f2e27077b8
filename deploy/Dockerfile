# Build from the top of the checkout: docker build -f deploy/Dockerfile --target STAGE -t NAME .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -o /out/ ./cmd/statewalk

# For Compose, which gives a new volume the owner that its folder has in the image.
FROM nats:2.15-alpine AS nats
RUN mkdir -p /data && chown 65532:65532 /data

# The analyzer, the scheduler and the archiver.
FROM debian:bookworm-slim AS services
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 65532 --no-create-home statewalk
COPY --from=build /out/statewalk /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["statewalk"]

# The base of an image for executors: it adds the compilers that `statewalk cc` runs.
FROM services AS toolchain
USER 0:0
RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential \
 && rm -rf /var/lib/apt/lists/* \
 && ln -s statewalk /usr/local/bin/statewalk-cc && ln -s statewalk /usr/local/bin/statewalk-c++
ENV CC="statewalk cc" CXX="statewalk c++"
WORKDIR /target

# An image for executors and for submit. Copy this stage for your own server:
# /target is its working folder, and holds `seeds` and `dictionary`.
FROM toolchain AS demo
COPY examples/demo/server/ /src/
RUN $CC -O2 -g -o server /src/server.c
COPY deploy/demo/seeds/ seeds/
COPY deploy/demo/dictionary dictionary
USER 65532:65532
