# The server alone. docs/operations.md tells how to run it.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /src
COPY scripts scripts
RUN bash -ec 'source scripts/common.sh && install_packages build'
# Debian 12 has neither GCC 16 nor CMake 4.4.
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN micromamba create -y -q -p /opt/toolchain -c conda-forge gxx=16 cmake=4.4
COPY . .
ARG CMAKE_OPTIONS
RUN --mount=type=cache,target=/root/.cache/ccache \
    export PATH="$PATH:/opt/toolchain/bin" && \
    cmake -S . -B build -G Ninja -DFLEETLOC_TESTS=OFF -DCMAKE_SYSROOT=/ ${CMAKE_OPTIONS} && \
    cmake --build build --target fleetloc-server && \
    strip build/fleetloc-server

FROM ${BASE}
RUN apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends \
        libgrpc++1.51 libhiredis0.14 libhwy1 libprometheus-cpp-core1.0 libspdlog1.10 \
        libsqlite3-0 libyaml-cpp0.7 && \
    rm -rf /var/lib/apt/lists && \
    useradd --uid 10001 --home-dir /var/lib/fleetloc fleetloc && \
    install -d -m 700 -o fleetloc -g fleetloc /var/lib/fleetloc
COPY --from=build /src/build/fleetloc-server /usr/local/bin/
COPY deploy/entrypoint /usr/local/bin/
ENV FLEETLOC_SERVER_LISTEN=0.0.0.0:50051 \
    FLEETLOC_SERVER_CREDENTIALS=/var/lib/fleetloc/credentials \
    XDG_STATE_HOME=/var/lib
USER 10001:10001
VOLUME /var/lib/fleetloc
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s CMD ["fleetloc-server", "health"]
ENTRYPOINT ["entrypoint"]
