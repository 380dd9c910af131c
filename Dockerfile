FROM python:3.14-slim

RUN useradd --uid 10001 --create-home earmark && install -d -o earmark /data /var/lib/earmark
COPY pyproject.toml README.md LICENSE NOTICE /src/
COPY src /src/src
RUN pip install --no-cache-dir "/src[server,postgres]" && rm -r /src

USER 10001
WORKDIR /data
ENV EARMARK_MODELS=/var/lib/earmark/models \
    NUMBA_CACHE_DIR=/var/lib/earmark/compiled \
    EARMARK_STORE=/data/voices.db \
    EARMARK_SERVE_HOST=0.0.0.0

# Add the networks in models/, for builds without Hugging Face. The demo fills Numba's cache.
RUN --mount=type=bind,source=models,target=/models \
    if ls /models/*.onnx >/dev/null 2>&1; then earmark models add /models/*.onnx; fi \
    && earmark models download && earmark demo

VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.environ.get('EARMARK_SERVE_PORT', 8000)}/livez\")"]
ENTRYPOINT ["earmark"]
CMD ["serve"]
