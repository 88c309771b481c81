FROM python:3.14-slim

ENV PYTHONUNBUFFERED=1 XDG_CACHE_HOME=/var/cache
WORKDIR /src
COPY requirements/run.txt .
RUN pip install --no-cache-dir --only-binary :all: --requirement run.txt
COPY pyproject.toml README.md ./
COPY pente pente
COPY service service
COPY worker worker
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 1000 pente \
    && install --directory --owner 1000 /var/cache/pente \
    && install --directory --owner 1000 --mode 770 /var/lib/pente/rows

USER 1000
WORKDIR /
# Compile the kernels now, where any user can read them. On another kind of CPU, a worker compiles
# them again.
RUN python -c "import worker.descent.run" && chmod -R a+rX /var/cache/pente
# Matplotlib must be able to write its index of fonts.
ENV MPLCONFIGDIR=/tmp/matplotlib

EXPOSE 8000
CMD ["pente", "api", "--host", "0.0.0.0", "--port", "8000"]
