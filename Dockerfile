# SURE-Med for a department. docs/deployment.md says how to build and run it.
FROM python:3.11-slim-bookworm

# For an NVIDIA GPU, build with --build-arg TORCH_INDEX=https://pypi.org/simple
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/suremed/bin:$PATH HF_HOME=/opt/suremed/models

COPY constraints.txt /src/
RUN python -m venv /opt/suremed \
    && pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" -r /src/constraints.txt

COPY . /src/
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[postgres]" \
    && mkdir "$HF_HOME" \
    && suremed bundle fetch \
    && chmod -R a+rX "$HF_HOME" \
    && useradd --create-home --uid 10001 suremed \
    && install -d -o suremed -g suremed -m 700 /data

USER suremed
WORKDIR /data
VOLUME /data
# Any address but loopback needs an account, so the server refuses to start without one.
ENV SUREMED_DATA_DIR=/data SUREMED_HOST=0.0.0.0 HF_HUB_OFFLINE=1
EXPOSE 7860
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7860/login')"]
ENTRYPOINT ["suremed"]
CMD ["serve"]
