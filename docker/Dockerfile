# Build from the repository's root: docker build --file docker/Dockerfile .
FROM python:3.11-slim AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends binutils && rm -r /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/clickprint \
    && python -m pip --python /opt/clickprint/bin/python install --no-cache-dir --no-compile \
        --constraint requirements-dev.txt ".[postgresql]" \
    && sh docker/slim.sh /opt/clickprint

FROM python:3.11-slim
# A new volume takes on the owner and the mode of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home clickprint \
    && install --directory --owner clickprint --group clickprint --mode 700 \
        /srv/study /srv/keys /srv/backups /srv/key-backup
COPY --from=build /opt/clickprint /opt/clickprint
ENV PATH="/opt/clickprint/bin:$PATH" \
    PYTHONUNBUFFERED=1 \
    CLICKPRINT_DIR=/srv/study \
    CLICKPRINT_KEYS_DIR=/srv/keys \
    CLICKPRINT_BACKUP_DIR=/srv/backups \
    CLICKPRINT_KEY_BACKUP_DIR=/srv/key-backup \
    CLICKPRINT_HOST=0.0.0.0 \
    CLICKPRINT_LOG_LEVEL=info
USER 10001
WORKDIR /srv/study
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
ENTRYPOINT ["clickprint"]
CMD ["serve"]
