# The server alone. docs/operations.md tells how to run it.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /src
COPY scripts scripts
RUN bash -ec 'source scripts/common.sh && install_packages build' && \
    apt-get install -y -qq --no-install-recommends ca-certificates
# Debian 12 has neither GCC 16 nor CMake 4.4.
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# Apart, or the compiler would prefer CMake's libraries to Debian's.
RUN micromamba create -y -q -p /opt/gcc -c conda-forge gxx=16 && \
    micromamba create -y -q -p /opt/cmake -c conda-forge cmake=4.4
ENV PATH=$PATH:/opt/gcc/bin:/opt/cmake/bin
COPY . .
ARG CMAKE_OPTIONS
RUN --mount=type=cache,target=/root/.cache/ccache \
    triplet="$(uname -m)-linux-gnu" && \
    export CFLAGS="--sysroot=/ -idirafter /usr/include/$triplet -B /usr/lib/$triplet" && \
    CXXFLAGS="$CFLAGS" cmake -S . -B build -G Ninja -DFLEETLOC_TESTS=OFF \
        -DCMAKE_IGNORE_PREFIX_PATH="/opt/cmake;/opt/gcc" ${CMAKE_OPTIONS} && \
    cmake --build build --target fleetloc-server && \
    mkdir runtime && cp /opt/gcc/lib/libstdc++.so.6 /opt/gcc/lib/libgcc_s.so.1 runtime && \
    strip build/fleetloc-server runtime/*

FROM ${BASE}
RUN apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends \
        libgrpc++1.51 libhiredis0.14 libhwy1 libprometheus-cpp-core1.0 libspdlog1.10 \
        libsqlite3-0 libyaml-cpp0.7 && \
    rm -rf /var/lib/apt/lists && \
    useradd --uid 10001 --home-dir /var/lib/fleetloc fleetloc && \
    install -d -m 700 -o fleetloc -g fleetloc /var/lib/fleetloc
COPY --from=build /src/build/fleetloc-server /usr/local/bin/
COPY --from=build /src/runtime /usr/local/lib/fleetloc
COPY deploy/entrypoint /usr/local/bin/
ENV LD_LIBRARY_PATH=/usr/local/lib/fleetloc \
    FLEETLOC_SERVER_LISTEN=0.0.0.0:50051 \
    FLEETLOC_SERVER_CREDENTIALS=/var/lib/fleetloc/credentials \
    XDG_STATE_HOME=/var/lib
USER 10001:10001
VOLUME /var/lib/fleetloc
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s CMD ["fleetloc-server", "health"]
ENTRYPOINT ["entrypoint"]
