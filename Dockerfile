# DuckDB is linked in as C++, so both stages use the same Debian release.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG COMMIT=""
RUN go build -trimpath -o /woulddeny \
    -ldflags "-s -w -X github.com/woulddeny/woulddeny/internal/version.commit=${COMMIT}" ./cmd/woulddeny

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /woulddeny /usr/local/bin/
RUN useradd --uid 65532 --user-group --home-dir /data woulddeny && install -d -o woulddeny -g woulddeny /data
USER 65532:65532
WORKDIR /data
# The data folder must be the user's own, and the top of a volume may not be.
ENV WOULDDENY_DATA=/data/woulddeny
EXPOSE 7878
ENTRYPOINT ["woulddeny"]
CMD ["--help"]
