# .ci/image.sh and tests/cluster/native/images/holdfast make the same image without Docker; change all together.
# It uses nothing of BuildKit, so that Docker without buildx can build it.
FROM docker.io/library/golang:1.26 AS build
WORKDIR /holdfast
COPY go.mod go.sum ./
RUN go mod download
COPY Makefile ./
COPY charts/holdfast/Chart.yaml charts/holdfast/
COPY src src
RUN make build

# The programs are static and carry their own time zones. holdfast also carries CA certificates.
FROM scratch
COPY --from=build /holdfast/bin/holdfast /holdfast/bin/holdfast-operator /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/holdfast-operator"]
